description: Mine the emerald ore at the end of a long cave, past columns and other ores.
steps:
  mine: {interact: mine, target: the emerald ore}
success: {mined: {emerald_ore: 1}}
failure: {any_of: [{mined: {diamond_ore: 1}}, {mined: {lapis_ore: 1}}, {mined: {lime_wool: 1}}]}
vary: {far: 14..18, x: -2..2, y: 1..2, side: [-1, 1], yaw: -90..90}
scene:
  biome: plains
  inventory: {diamond_pickaxe: 1}
  commands:
    - /fill ~-16 ~ ~-6 ~16 ~11 ~30 air
    - /fill ~-16 ~-3 ~-6 ~16 ~-1 ~30 grass_block
    - /fill ~-9 ~-1 ~-5 ~9 ~5 ~${far + 2} stone
    - /fill ~-6 ~ ~-2 ~6 ~3 ~${far - 1} air
    - /fill ~-6 ~ ~6 ~6 ~ ~7 diorite
    - /fill ~${x + 2 * side} ~ ~${far - 4} ~${x + 3 * side} ~3 ~${far - 4} granite
    - /fill ~${-3 * side} ~ ~4 ~${-6 * side} ~3 ~5 andesite
    - /setblock ~${x + side} ~${3 - y} ~${far} diamond_ore
    - /setblock ~${x - 2 * side} ~${y} ~${far} lime_wool
    - /setblock ~${x - 3 * side} ~2 ~${far} lapis_ore
    - /setblock ~${7 * side} ~1 ~9 diamond_ore
    - /setblock ~${x} ~${y} ~${far} emerald_ore
    - /tp @s ~ ~ ~ ${yaw} 0
max_ticks: 2000
