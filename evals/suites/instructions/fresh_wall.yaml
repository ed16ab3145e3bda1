goal: "Put up an oak plank wall, three long and two high. Start two blocks south of you, and run it east."
success: {built: [{block: oak_planks, from: [0, 0, 2], to: [2, 1, 2]}]}
scene:
  biome: plains
  inventory: {oak_planks: 16}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
max_ticks: 1500
