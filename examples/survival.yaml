goal: iron pickaxe
scene: {difficulty: normal, time: cycle}
max_ticks: 12000
