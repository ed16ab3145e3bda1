goal: "That rotten flesh stinks. Throw it away."
success: {has: {apple: 3}, none_of: [{has: {rotten_flesh: 1}}]}
scene:
  biome: plains
  inventory: {apple: 3, rotten_flesh: 5}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
max_ticks: 1500
