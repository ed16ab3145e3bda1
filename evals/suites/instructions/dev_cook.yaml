goal: "Cook the raw chicken that you are carrying."
success: {has: {cooked_chicken: 2}}
scene:
  biome: plains
  inventory: {chicken: 2, furnace: 1, coal: 1}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
max_ticks: 1500
