description: Put the door against a distant diamond block, among pale blue blocks, behind a fence.
steps:
  place: {interact: use, target: the diamond block}
success:
  used: {oak_door: 1}
  near: {block: oak_door, touching: diamond_block, within: 6}
failure:
  description: the door was placed where it does not touch the diamond block
  used: {oak_door: 1}
  near: {block: oak_door, within: 6}
  none_of: [{near: {block: oak_door, touching: diamond_block, within: 6}}]
vary: {far: 12..16, slot: -2..2, yaw: -60..60}
scene:
  biome: plains
  inventory: {oak_door: 1}
  commands:
    - /fill ~-16 ~ ~-6 ~16 ~11 ~30 air
    - /fill ~-16 ~-3 ~-6 ~16 ~-1 ~30 grass_block
    - /setblock ~6 ~ ~${far} light_blue_wool
    - /setblock ~3 ~ ~${far} iron_block
    - /setblock ~ ~ ~${far} diamond_ore
    - /setblock ~-3 ~ ~${far} cyan_wool
    - /setblock ~-6 ~ ~${far} lapis_block
    - /setblock ~${3 * slot} ~ ~${far} diamond_block  # replaces one of them
    - /fill ~${slot - 2} ~ ~6 ~${slot + 2} ~ ~6 birch_fence
    - /tp @s ~ ~ ~ ${yaw} 0
max_ticks: 2000
