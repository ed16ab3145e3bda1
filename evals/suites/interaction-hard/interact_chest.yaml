description: Open the left chest of five, behind a fence, in a row of other stations.
steps:
  open: {interact: use, target: the left chest}
success: {stats: {open_chest: 1}, where: {x: 5..7}}
failure: {stats: {open_chest: 1}, where: {x: -8..4}, description: a chest other than the left one was opened}
vary: {left: 5..7, far: 13..17, wall: 1..3, yaw: -10..10}
scene:
  biome: plains
  commands:
    - /fill ~-16 ~ ~-6 ~16 ~11 ~30 air
    - /fill ~-16 ~-3 ~-6 ~16 ~-1 ~30 grass_block
    - /fill ~-10 ~ ~${far} ~10 ~ ~${far} oak_planks
    - /setblock ~${left + 2} ~ ~${far} crafting_table
    - /setblock ~${left - 1} ~ ~${far} furnace
    - /setblock ~${left} ~ ~${far} chest[facing=north]
    - /setblock ~${left - 3} ~ ~${far} chest[facing=north]
    - /setblock ~${left - 6} ~ ~${far} chest[facing=north]
    - /setblock ~${left - 9} ~ ~${far} chest[facing=north]
    - /setblock ~${left - 12} ~ ~${far} chest[facing=north]
    - /fill ~${wall - 4} ~ ~${far - 8} ~${wall + 3} ~ ~${far - 8} oak_fence
    - /tp @s ~ ~ ~ ${yaw} 0
max_ticks: 2000
