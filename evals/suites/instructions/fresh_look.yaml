goal: "Have a look inside that chest."
success: {stats: {open_chest: 1}}
failure: {mined: {chest: 1}}
vary: {x: -3..3, z: 5..8}
scene:
  biome: plains
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /setblock ~${x} ~ ~${z} chest
max_ticks: 1500
