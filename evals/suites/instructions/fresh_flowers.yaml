goal: "Pick me a couple of dandelions."
success: {has: {dandelion: 2}}
vary: {x: -3..3, z: 5..8}
scene:
  biome: plains
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /setblock ~${x + 2} ~ ~${z} dandelion
    - /setblock ~${x} ~ ~${z + 2} poppy
    - /setblock ~${x - 2} ~ ~${z + 1} dandelion
max_ticks: 1500
