description: Kill a sheep in the right one of two distant pens, which also hold cows and pigs.
steps:
  hunt: {interact: hunt, target: the right sheep}
success: {killed: {sheep: 1}, all_of: [&struck_on_the_right {stats: {damage_dealt: 1}, where: {x: -16..-1}}]}
failure:
  any_of:
    - {killed: {sheep: 1}, none_of: [*struck_on_the_right], description: a sheep was killed before any hit in the right pen}
    - {killed: {cow: 1}}
    - {killed: {pig: 1}}
# Sheep of both pens start in view, or "right" would mean nothing.
vary: {front: 11..14, a: 3..7, b: 3..7, c: 3..7, post: 6..8, yaw: -15..15}
scene:
  biome: plains
  inventory: {diamond_sword: 1}
  commands:
    - /fill ~-16 ~ ~-6 ~16 ~11 ~30 air
    - /fill ~-16 ~-3 ~-6 ~16 ~-1 ~30 grass_block
    - /kill @e[type=!player]  # wild animals
    - /kill @e[type=item]
    - /fill ~-10 ~ ~${front} ~10 ~1 ~${front + 8} acacia_fence
    - /fill ~-9 ~ ~${front + 1} ~-1 ~1 ~${front + 7} air
    - /fill ~1 ~ ~${front + 1} ~9 ~1 ~${front + 7} air
    - /fill ~-6 ~ ~${front} ~-4 ~1 ~${front} air
    - /fill ~4 ~ ~${front} ~6 ~1 ~${front} air
    - /fill ~ ~ ~${post} ~ ~2 ~${post} white_wool
    - /summon sheep ~-${a} ~ ~${front + 3}
    - /summon sheep ~-${b + 1} ~ ~${front + 1}
    - /summon cow ~-${c} ~ ~${front + 2}
    - /summon pig ~-${a} ~ ~${front + 6}
    - /summon sheep ~${b} ~ ~${front + 2}
    - /summon sheep ~${c} ~ ~${front + 4}
    - /summon sheep ~${a} ~ ~${front + 6}
    - /summon cow ~${a} ~ ~${front + 3}
    - /tp @s ~ ~ ~ ${yaw} 0
max_ticks: 2000
