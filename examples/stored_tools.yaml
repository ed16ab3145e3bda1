description: Make five stone tools and store them in a chest at the start.

steps:
  tools:
    goal: stone pickaxe, stone axe, stone shovel, stone sword, stone hoe, chest
    retries: 1
  chest: {origin: start, build: [{block: chest, from: [0, 0, 2]}]}
  pickaxe: {store: stone_pickaxe, target: the chest}
  axe: {store: stone_axe}
  shovel: {store: stone_shovel}
  sword: {store: stone_sword}
  hoe: {store: stone_hoe}

success:
  stored: {stone_pickaxe: 1, stone_axe: 1, stone_shovel: 1, stone_sword: 1, stone_hoe: 1}
max_ticks: 9000
