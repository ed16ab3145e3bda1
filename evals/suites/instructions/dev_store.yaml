goal: "Put all my cobblestone away in the chest."
success: {stored: {cobblestone: 7}}
failure: {stored: {stick: 1}}
vary: {x: -3..3, z: 5..8}
scene:
  biome: plains
  inventory: {cobblestone: 7, stick: 2}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /setblock ~${x} ~ ~${z} chest
max_ticks: 1500
