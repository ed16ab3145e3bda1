goal: "Chop one log for me and carry it back to this spot."
success: {has: {"#logs": 1}, at: {x: -2..2, z: -2..2}}
vary: {x: -3..3, z: 9..12}
scene:
  biome: plains
  inventory: {stone_axe: 1}
  commands:
    - /kill @e[type=!player]
    - /fill ~-14 ~ ~-14 ~14 ~6 ~14 air
    - /fill ~-14 ~-1 ~-14 ~14 ~-1 ~14 grass_block
    - /kill @e[type=item]
    - /fill ~${x} ~ ~${z} ~${x} ~2 ~${z} birch_log
max_ticks: 1500
