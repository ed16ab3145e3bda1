goal: "Build a cobblestone pillar three blocks high, two blocks south of you."
success: {built: [{block: cobblestone, from: [0, 0, 2], to: [0, 2, 2]}]}
scene:
  biome: plains
  inventory: {cobblestone: 10}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
max_ticks: 1500
