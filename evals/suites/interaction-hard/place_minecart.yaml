description: Put the minecart on a short, distant rail, among dark strips, behind a fence.
steps:
  place: {interact: use, target: the rail}
success: {used: {minecart: 1}}
vary: {far: 10..13, x: -5..5, side: [-1, 1], yaw: -60..60}
scene:
  biome: plains
  inventory: {minecart: 1}
  commands:
    - /fill ~-16 ~ ~-6 ~16 ~11 ~30 air
    - /fill ~-16 ~-3 ~-6 ~16 ~-1 ~30 grass_block
    - /fill ~${x} ~ ~${far} ~${x} ~ ~${far + 2} rail
    - /fill ~${x + 2 * side} ~-1 ~${far - 1} ~${x + 2 * side} ~-1 ~${far + 3} gravel
    - /fill ~${x - 3 * side} ~-1 ~${far - 2} ~${x - 3 * side} ~-1 ~${far + 2} spruce_planks
    - /fill ~-6 ~-1 ~4 ~6 ~-1 ~4 gray_wool
    - /fill ~${x + side} ~ ~${far - 3} ~${x + 5 * side} ~ ~${far - 3} spruce_fence
    - /tp @s ~ ~ ~ ${yaw} 0
max_ticks: 2000
