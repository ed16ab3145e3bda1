description: Kill the one cow in a large pen, among dark sheep and pigs, behind walls.
steps:
  hunt: {interact: hunt, target: the cow}
success: {killed: {cow: 1}}
failure: {any_of: [{killed: {sheep: 1}}, {killed: {pig: 1}}]}
vary: {far: 16..20, side: [-1, 1], a: -8..8, b: -8..8, c: -8..8, yaw: -180..179}
scene:
  biome: plains
  inventory: {diamond_sword: 1}
  commands:
    - /fill ~-16 ~ ~-6 ~16 ~11 ~30 air
    - /fill ~-16 ~-3 ~-6 ~16 ~-1 ~30 grass_block
    - /kill @e[type=!player]  # wild animals
    - /kill @e[type=item]
    - /fill ~-12 ~ ~-4 ~12 ~1 ~24 acacia_fence
    - /fill ~-11 ~ ~-3 ~11 ~1 ~23 air
    - /fill ~${2 * side} ~ ~8 ~${7 * side} ~2 ~8 green_wool
    - /fill ~${-4 * side} ~ ~12 ~${-8 * side} ~2 ~12 green_wool
    - /summon cow ~${a} ~ ~${far}
    - /summon sheep ~${a + 2} ~ ~${far - 1} {Color:12}
    - /summon sheep ~${a - 2} ~ ~${far - 2} {Color:15}
    - /summon sheep ~${b} ~ ~10 {Color:12}
    - /summon sheep ~${c} ~ ~5 {Color:7}
    - /summon sheep ~${-b} ~ ~14 {Color:0}
    - /summon pig ~${-c} ~ ~6
    - /summon pig ~${c} ~ ~${far + 1}
    - /tp @s ~ ~ ~ ${yaw} 0
max_ticks: 2000
