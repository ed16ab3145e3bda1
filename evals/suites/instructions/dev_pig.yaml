goal: "Hunt a pig for me, but leave the cow alone."
success: {killed: {pig: 1}}
failure: {killed: {cow: 1}}
vary: {x: -3..3, z: 5..8}
scene:
  biome: plains
  inventory: {stone_sword: 1}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /summon pig ~${x + 3} ~ ~${z}
    - /summon cow ~${x - 3} ~ ~${z}
max_ticks: 1500
