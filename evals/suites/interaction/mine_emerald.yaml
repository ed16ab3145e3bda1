description: Mine the emerald ore in a cave.
steps:
  mine: {interact: mine, target: the emerald ore}
success: {mined: {emerald_ore: 1}}
vary:
  far: 5..9
  x: -3..3
  y: 0..2
  side: [-1, 1]
  other_y: 0..2
  other: [diamond_ore, lapis_ore, gold_ore, redstone_ore]
  yaw: -40..40
scene:
  biome: plains
  inventory: {diamond_pickaxe: 1}
  minecraft_commands:
    - /effect give @s minecraft:night_vision 1000000 0 true  # also under upstream's protocol
  voxel_commands:
    - /fill ~-8 ~-2 ~-5 ~8 ~5 ~${far + 2} stone
    - /fill ~-5 ~ ~-2 ~5 ~3 ~${far - 1} air
    - /fill ~${4 * side} ~ ~2 ~${5 * side} ~3 ~3 stone
    - /fill ~${-2 * side} ~ ~2 ~${-5 * side} ~ ~3 stone
    - /fill ~${-6 * side} ~1 ~${far - 2} ~${-6 * side} ~2 ~${far - 1} iron_ore
    - /fill ~${x - 3 * side} ~1 ~${far} ~${x - 4 * side} ~2 ~${far} coal_ore
    - /setblock ~${x + 2 * side} ~${other_y} ~${far} ${other}
    - /setblock ~${x} ~${y} ~${far} emerald_ore
    - /tp @s ~ ~ ~ ${yaw} 0
minecraft_spawns:
  - {seed: 19961103, position: [634, 15, 380]}
max_ticks: 2000
published: {ROCKET-1 with Molmo: 0.78, ROCKET-1 with a person: 0.91}
