description: Make an iron pickaxe, axe, shovel and sword from nothing.

graphs:
  stock:  # obtain an item, with one retry after a timeout
    parameters: {item: null, count: 1, ticks: 3000}
    steps:
      gather: {obtain: "${item}", count: "${count}", max_ticks: "${ticks}", retries: 1}

steps:
  wood: {use: stock, with: {item: "#logs", count: 5}}
  pickaxe: {obtain: stone_pickaxe, after: wood}
  ore: {use: stock, with: {item: iron_ore, count: 9, ticks: 12000}, after: pickaxe}
  ingots: {obtain: iron_ingot, count: 9, after: ore}
  tools: {goal: "iron pickaxe, iron axe, iron shovel, iron sword", after: ingots}

success: {has: {iron_pickaxe: 1, iron_axe: 1, iron_shovel: 1, iron_sword: 1}}
max_ticks: 36000
