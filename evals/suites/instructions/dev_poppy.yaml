goal: "Go and pick the poppy, then come back to where you are now."
success: {has: {poppy: 1}, at: {x: -2..2, z: -2..2}}
vary: {x: -3..3, z: 9..12}
scene:
  biome: plains
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /setblock ~${x} ~ ~${z} poppy
max_ticks: 1500
