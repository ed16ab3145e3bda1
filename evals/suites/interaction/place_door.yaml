description: Put the door against the diamond block.
steps:
  place: {interact: use, target: the diamond block}
success:
  used: {oak_door: 1}
  near: {block: oak_door, touching: diamond_block, within: 6}
# There is only one door, so a miss is final.
failure:
  description: the door was placed where it does not touch the diamond block
  used: {oak_door: 1}
  near: {block: oak_door, within: 6}
  none_of: [{near: {block: oak_door, touching: diamond_block, within: 6}}]
vary: {far: 4..7, x: -1..1, gap: 2..3, place: -1..1, yaw: -20..20}
scene:
  biome: plains
  inventory: {oak_door: 1}
  minecraft_commands:
    - /setblock ~2 ~ ~4 coal_block
    - /setblock ~ ~ ~4 diamond_block
    - /setblock ~-2 ~ ~4 stone
  voxel_commands:
    - /setblock ~${x + gap} ~ ~${far} coal_block
    - /setblock ~${x} ~ ~${far} iron_block
    - /setblock ~${x - gap} ~ ~${far} stone
    - /setblock ~${x + place * gap} ~ ~${far} diamond_block  # in place of one of them
    - /tp @s ~ ~ ~ ${yaw} 0
minecraft_spawns:
  - {seed: 19961103, position: [-373, 64, 830]}
  - {seed: 19961103, position: [-232, 67, 887]}
  - {seed: 19961103, position: [-160, 65, 900]}
max_ticks: 2000
published: {ROCKET-1 with Molmo: 0.91, ROCKET-1 with a person: 0.97}
