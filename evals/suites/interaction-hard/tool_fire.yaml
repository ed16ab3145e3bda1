description: Set the distant birch trunk alight, among other trunks and pale columns.
steps:
  light: {interact: use, target: the birch log}
success:
  used: {flint_and_steel: 1}
  near: {block: fire, touching: birch_log, within: 6}
failure: {near: {block: fire, touching: [oak_log, acacia_log], within: 6}}
vary: {far: 12..16, x: -5..5, side: [-1, 1], yaw: -60..60}
scene:
  biome: plains
  inventory: {flint_and_steel: 1}
  commands:
    - /fill ~-16 ~ ~-6 ~16 ~11 ~30 air
    - /fill ~-16 ~-3 ~-6 ~16 ~-1 ~30 grass_block
    - /fill ~-12 ~4 ~${far - 1} ~12 ~5 ~${far + 1} oak_leaves
    - /fill ~${x} ~ ~${far} ~${x} ~4 ~${far} birch_log
    - /fill ~${x + 3 * side} ~ ~${far} ~${x + 3 * side} ~4 ~${far} diorite
    - /fill ~${x - 4 * side} ~ ~${far} ~${x - 4 * side} ~4 ~${far} acacia_log
    - /fill ~${x - 3 * side} ~ ~${far - 5} ~${x - 3 * side} ~3 ~${far - 5} white_wool
    - /fill ~${x + 4 * side} ~ ~6 ~${x + 4 * side} ~4 ~6 oak_log
    - /fill ~${x - 2} ~ ~${far - 7} ~${x + 2} ~ ~${far - 7} birch_fence
    - /tp @s ~ ~ ~ ${yaw} 0
max_ticks: 2000
