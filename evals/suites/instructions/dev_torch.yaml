goal: "Put a torch on the crafting table."
success: {near: {block: [torch, wall_torch], touching: crafting_table, within: 6}}
vary: {x: -3..3, z: 5..8}
scene:
  biome: plains
  inventory: {torch: 4}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /setblock ~${x} ~ ~${z} crafting_table
max_ticks: 1500
