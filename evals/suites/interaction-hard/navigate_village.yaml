description: Walk to a distant sandstone house, past dunes and pale houses.
steps:
  walk: {interact: approach, target: the sandstone house}
success: {near: {block: [cut_sandstone, smooth_sandstone], within: 3}}
vary: {far: 44..49, x: -8..8, side: [-1, 1], dune: 8..14, yaw: -120..120}
scene:
  biome: plains
  commands:
    - /fill ~-20 ~ ~-6 ~20 ~11 ~54 air
    - /fill ~-20 ~-3 ~-6 ~20 ~-1 ~54 sand
    - /fill ~-20 ~ ~${dune} ~20 ~ ~${dune + 6} sand
    - /fill ~${4 * side} ~1 ~${dune + 1} ~${20 * side} ~2 ~${dune + 4} sand
    - /fill ~${-9 * side} ~ ~22 ~${-14 * side} ~3 ~26 birch_planks
    - /fill ~${x + 3 * side} ~ ~32 ~${x + 8 * side} ~3 ~36 sand
    - /fill ~${x - 5 * side} ~ ~38 ~${x - 9 * side} ~3 ~42 birch_planks
    - /fill ~${x - 2} ~ ~${far} ~${x + 2} ~4 ~${far + 4} sandstone
    - /fill ~${x - 2} ~2 ~${far} ~${x + 2} ~2 ~${far + 4} cut_sandstone
    - /tp @s ~ ~ ~ ${yaw} 0
max_ticks: 2000
