goal: "Melt this ore down into ingots."
success: {has: {iron_ingot: 3}}
scene:
  biome: plains
  inventory: {iron_ore: 3, furnace: 1, coal: 2}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
max_ticks: 1500
