goal: "There are too many sheep here. Kill two of them."
success: {killed: {sheep: 2}}
failure: {killed: {pig: 1}}
vary: {x: -3..3, z: 5..8}
scene:
  biome: plains
  inventory: {iron_sword: 1}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /summon sheep ~${x + 3} ~ ~${z}
    - /summon sheep ~${x + 1} ~ ~${z + 2}
    - /summon sheep ~${x - 1} ~ ~${z + 3}
    - /summon pig ~${x - 3} ~ ~${z}
max_ticks: 1500
