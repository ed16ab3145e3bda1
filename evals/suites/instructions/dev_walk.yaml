goal: "Walk ten blocks west."
success: {at: {x: -11..-9, z: -1..1}}
scene:
  biome: plains
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
max_ticks: 1500
