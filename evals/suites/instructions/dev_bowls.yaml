goal: "I need three bowls for dinner."
success: {has: {bowl: 3}}
scene:
  biome: forest
max_ticks: 3000
