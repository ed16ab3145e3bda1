goal: "Stand the furnace against the iron block."
success: {near: {block: furnace, touching: iron_block, within: 6}}
vary: {x: -3..3, z: 5..8}
scene:
  biome: plains
  inventory: {dirt: 6, furnace: 1}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /setblock ~${x + 2} ~ ~${z} iron_block
    - /setblock ~${x - 2} ~ ~${z} coal_block
max_ticks: 1500
