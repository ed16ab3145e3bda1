# No cow is within 70 blocks of the start.
goal: beef
scene:
  inventory: {iron_sword: 1}
  commands: ["/kill @e[type=cow,distance=..70]"]
max_ticks: 2000
