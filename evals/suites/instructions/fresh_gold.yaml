goal: "Go and stand next to the gold block."
success: {near: {block: gold_block, within: 2}}
failure: {mined: {gold_block: 1}}
vary: {x: -3..3, z: 9..12}
scene:
  biome: plains
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /setblock ~${x + 3} ~ ~${z} gold_block
    - /setblock ~${x - 3} ~ ~${z} diamond_block
max_ticks: 1500
