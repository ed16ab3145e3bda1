goal: "Could you milk the cow?"
success: {has: {milk_bucket: 1}}
failure: {killed: {cow: 1}}
vary: {x: -3..3, z: 5..8}
scene:
  biome: plains
  inventory: {bucket: 1}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /summon cow ~${x} ~ ~${z}
max_ticks: 1500
