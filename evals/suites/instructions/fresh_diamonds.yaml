goal: "Stash the three diamonds in the chest, and keep the bread."
success: {stored: {diamond: 3}, has: {bread: 2}}
failure: {stored: {bread: 1}}
vary: {x: -3..3, z: 5..8}
scene:
  biome: plains
  inventory: {bread: 2, diamond: 3}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /setblock ~${x} ~ ~${z} chest
max_ticks: 1500
