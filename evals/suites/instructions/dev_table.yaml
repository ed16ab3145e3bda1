goal: "Use the crafting table over there to make a wooden sword."
success: {has: {wooden_sword: 1}, stats: {interact_with_crafting_table: 1}, at: {z: 3..14}}
vary: {x: -3..3, z: 9..12}
scene:
  biome: plains
  inventory: {oak_planks: 2, stick: 1}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /setblock ~${x} ~ ~${z} crafting_table
max_ticks: 1500
