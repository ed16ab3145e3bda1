description: Kill a sheep in the right pen.
steps:
  hunt: {interact: hunt, target: the right sheep}
# A sheep that is hit runs, perhaps out of its pen, so it is known by where it was struck.
success:
  killed: {sheep: 1}
  all_of: [&struck_on_the_right {stats: {damage_dealt: 1}, where: {x: -10..-1}}]
failure:
  any_of:
    - {killed: {sheep: 1}, where: {x: 1..9, z: 5..12}, description: a sheep in the left pen was killed}
    - {killed: {sheep: 1}, none_of: [*struck_on_the_right], description: a sheep was killed before any hit in the right pen}
# Both pens start in view, or "right" would mean nothing.
vary: {front: 4..6, depth: 5..6, wide: 8..9, yaw: -15..15, a: 3..4, b: 3..4, c: 3..4, d: 3..4, e: 3..4, f: 3..4}
scene:
  biome: plains
  inventory: {diamond_sword: 1}
  commands:
    - /kill @e[type=!player]  # wild animals
    - /kill @e[type=item]
  minecraft_commands:
    - /fill ~8 ~ ~10 ~-8 ~1 ~10 acacia_fence  # back
    - /fill ~8 ~ ~10 ~8 ~1 ~5 acacia_fence  # left, middle and right
    - /fill ~ ~ ~10 ~ ~1 ~5 acacia_fence
    - /fill ~-8 ~ ~10 ~-8 ~1 ~5 acacia_fence
    - /fill ~8 ~ ~5 ~5 ~1 ~5 acacia_fence  # front, with two gaps
    - /fill ~1 ~ ~5 ~-1 ~1 ~5 acacia_fence
    - /fill ~-5 ~ ~5 ~-8 ~1 ~5 acacia_fence
    - /summon sheep ~-${a} ~ ~7
    - /summon sheep ~-${b} ~ ~7
    - /summon sheep ~-${c} ~ ~7
    - /summon sheep ~${d} ~ ~7
    - /summon sheep ~${e} ~ ~7
    - /summon sheep ~${f} ~ ~7
  voxel_commands:
    - /fill ~-${wide} ~ ~${front} ~${wide} ~1 ~${front + depth} acacia_fence
    - /fill ~-${wide - 1} ~ ~${front + 1} ~-1 ~1 ~${front + depth - 1} air
    - /fill ~1 ~ ~${front + 1} ~${wide - 1} ~1 ~${front + depth - 1} air
    - /fill ~-4 ~ ~${front} ~-2 ~1 ~${front} air
    - /fill ~2 ~ ~${front} ~4 ~1 ~${front} air
    - /summon sheep ~-${a} ~ ~${front + 2}
    - /summon sheep ~-${b + 1} ~ ~${front + 3}
    - /summon sheep ~-${c - 1} ~ ~${front + 4}
    - /summon sheep ~${d} ~ ~${front + 2}
    - /summon sheep ~${e + 1} ~ ~${front + 3}
    - /summon sheep ~${f - 1} ~ ~${front + 4}
    - /tp @s ~ ~ ~ ${yaw} 0
minecraft_spawns:
  - {seed: 19961103, position: [-373, 64, 830]}
  - {seed: 19961103, position: [-232, 67, 887]}
  - {seed: 19961103, position: [-160, 65, 900]}
max_ticks: 2000
published: {ROCKET-1 with Molmo: 0.91, ROCKET-1 with a person: 0.94}
