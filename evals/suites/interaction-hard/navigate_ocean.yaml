description: Walk to distant water in a basin, past blue fields and walls.
steps:
  walk: {interact: approach, target: the water}
success: {near: {block: water, within: 2}}
vary: {shore: 32..38, x: -6..6, side: [-1, 1], yaw: -120..120}
scene:
  biome: plains
  commands:
    - /fill ~-16 ~ ~-6 ~16 ~11 ~54 air
    - /fill ~-16 ~-3 ~-6 ~16 ~-1 ~54 sand
    - /fill ~-15 ~-2 ~${shore} ~15 ~-1 ~53 water
    - /fill ~${x + 3 * side} ~-1 ~10 ~${x + 9 * side} ~-1 ~16 blue_wool
    - /fill ~${x - 2 * side} ~-1 ~20 ~${x - 9 * side} ~-1 ~26 lapis_block
    - /fill ~${x - 4} ~ ~14 ~${x + 4} ~2 ~14 sandstone
    - /fill ~${6 * side} ~ ~24 ~${14 * side} ~2 ~24 sandstone
    - /tp @s ~ ~ ~ ${yaw} 0
max_ticks: 2000
