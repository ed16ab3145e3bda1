description: Mine the one coal ore in a distant rock face, among dark blocks, behind a fence.
steps:
  mine: {interact: mine, target: the coal ore}
success: {mined: {coal_ore: 1}}
failure: {any_of: [{mined: {coal_block: 1}}, {mined: {lapis_ore: 1}}, {mined: {black_wool: 1}}]}
vary: {far: 15..19, x: -5..5, y: 1..2, side: [-1, 1], yaw: -90..90}
scene:
  biome: plains
  inventory: {diamond_pickaxe: 1}
  commands:
    - /fill ~-16 ~ ~-6 ~16 ~11 ~30 air
    - /fill ~-16 ~-3 ~-6 ~16 ~-1 ~30 grass_block
    - /fill ~-12 ~ ~${far} ~12 ~4 ~${far + 3} stone
    - /fill ~${x + 3 * side} ~ ~${far} ~${x + 6 * side} ~3 ~${far} andesite
    - /fill ~${x - 4 * side} ~ ~${far} ~${x - 5 * side} ~2 ~${far} gravel
    - /setblock ~${x + side} ~${3 - y} ~${far} lapis_ore
    - /setblock ~${x - 2 * side} ~1 ~${far} coal_block
    - /setblock ~${x + 4 * side} ~2 ~${far} black_wool
    - /setblock ~${x - side} ~${y + 1} ~${far} iron_ore
    - /setblock ~${x} ~${y} ~${far} coal_ore
    - /fill ~${x - 3} ~ ~${far - 6} ~${x + 3} ~ ~${far - 6} spruce_fence
    - /fill ~${x + 2 * side} ~ ~${far - 3} ~${x + 2 * side} ~3 ~${far - 3} stone
    - /tp @s ~ ~ ~ ${yaw} 0
max_ticks: 2000
