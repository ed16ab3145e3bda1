goal: "Kill that cow and grill its meat."
success: {killed: {cow: 1}, has: {cooked_beef: 1}}
vary: {x: -3..3, z: 5..8}
scene:
  biome: plains
  inventory: {stone_sword: 1, furnace: 1, coal: 1}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /summon cow ~${x} ~ ~${z}
max_ticks: 1500
