description: Open the left chest of three.
steps:
  open: {interact: use, target: the left chest}
success: {stats: {open_chest: 1}, where: {x: 2..3}}
failure: {stats: {open_chest: 1}, where: {x: -4..1}, description: a chest other than the left one was opened}
# The left chest starts in view, or "left" would mean another.
vary: {left: 2..3, gap: 2..3, far: 5..9, yaw: -15..15}
scene:
  biome: plains
  minecraft_commands:
    - /setblock ~2 ~ ~5 chest[facing=north]
    - /setblock ~ ~ ~5 chest[facing=north]
    - /setblock ~-2 ~ ~5 chest[facing=north]
  voxel_commands:
    - /setblock ~${left} ~ ~${far} chest[facing=north]
    - /setblock ~${left - gap} ~ ~${far} chest[facing=north]
    - /setblock ~${left - 2 * gap} ~ ~${far} chest[facing=north]
    - /tp @s ~ ~ ~ ${yaw} 0
minecraft_spawns:
  - {seed: 19961103, position: [-373, 64, 830]}
  - {seed: 19961103, position: [-232, 67, 887]}
  - {seed: 19961103, position: [-160, 65, 900]}
max_ticks: 2000
published: {ROCKET-1 with Molmo: 0.81, ROCKET-1 with a person: 0.94}
