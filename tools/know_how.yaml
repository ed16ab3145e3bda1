# Domain knowledge that the recipes and loot tables lack. A held item is consumed, unless it is a tool.
version: 1

# Using `hold` on `target` gives an item.
uses:
  - {target: water, hold: bucket, gives: water_bucket}
  - {target: lava, hold: bucket, gives: lava_bucket}
  - {target: cow, hold: bucket, gives: milk_bucket}
  - {target: mooshroom, hold: bowl, gives: mushroom_stew}
  - &shear {target: sheep, hold: shears, gives: white_wool, average: 2}
  - {<<: *shear, target: orange_sheep, gives: orange_wool}
  - {<<: *shear, target: magenta_sheep, gives: magenta_wool}
  - {<<: *shear, target: light_blue_sheep, gives: light_blue_wool}
  - {<<: *shear, target: yellow_sheep, gives: yellow_wool}
  - {<<: *shear, target: lime_sheep, gives: lime_wool}
  - {<<: *shear, target: pink_sheep, gives: pink_wool}
  - {<<: *shear, target: gray_sheep, gives: gray_wool}
  - {<<: *shear, target: light_gray_sheep, gives: light_gray_wool}
  - {<<: *shear, target: cyan_sheep, gives: cyan_wool}
  - {<<: *shear, target: purple_sheep, gives: purple_wool}
  - {<<: *shear, target: blue_sheep, gives: blue_wool}
  - {<<: *shear, target: brown_sheep, gives: brown_wool}
  - {<<: *shear, target: green_sheep, gives: green_wool}
  - {<<: *shear, target: red_sheep, gives: red_wool}
  - {<<: *shear, target: black_sheep, gives: black_wool}

# Using `hold` on `target` transforms it into the block or mob that the key names.
preparations:
  obsidian: {target: lava, hold: water_bucket, wait: 40, take_back: true}  # water flows 8 blocks in 40 ticks
  # Not every localizer distinguishes wool colours, but the sheep that was just dyed is the nearest.
  orange_sheep: &dye {target: sheep, hold: orange_dye, called: the nearest sheep, once: true}
  magenta_sheep: {<<: *dye, hold: magenta_dye}
  light_blue_sheep: {<<: *dye, hold: light_blue_dye}
  yellow_sheep: {<<: *dye, hold: yellow_dye}
  lime_sheep: {<<: *dye, hold: lime_dye}
  pink_sheep: {<<: *dye, hold: pink_dye}
  gray_sheep: {<<: *dye, hold: gray_dye}
  light_gray_sheep: {<<: *dye, hold: light_gray_dye}
  cyan_sheep: {<<: *dye, hold: cyan_dye}
  purple_sheep: {<<: *dye, hold: purple_dye}
  blue_sheep: {<<: *dye, hold: blue_dye}
  brown_sheep: {<<: *dye, hold: brown_dye}
  green_sheep: {<<: *dye, hold: green_dye}
  red_sheep: {<<: *dye, hold: red_dye}
  black_sheep: {<<: *dye, hold: black_dye}
