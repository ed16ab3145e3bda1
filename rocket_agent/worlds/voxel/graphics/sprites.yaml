# Pixel art for items, the HUD and the screens.

# The shape of each item. A key is one or more patterns, and the first that matches wins.
items:
  "*_pickaxe": pickaxe
  "*_axe": axe
  "*_shovel": shovel
  "*_hoe": hoe
  "*_sword": sword
  "stick *_rod bone bamboo": rod
  "*_ingot brick nether_brick": ingot
  "diamond emerald quartz lapis_lazuli *_shard *_crystals": gem
  "coal charcoal flint clay_ball *_nugget *_scrap": lump
  "*beef *porkchop *mutton rotten_flesh": steak
  "*chicken *rabbit": roast
  "*cod *salmon tropical_fish pufferfish": fish
  "*_dye redstone sugar gunpowder bone_meal *_dust *_powder ink_sac": heap
  "*_seeds cocoa_beans": seeds
  "bucket *_bucket": bucket
  "shears": shears
  "flint_and_steel": striker
  "*_door": door
  "*minecart": minecart
  "*_boat bowl *_stew *_soup": bowl
  "*apple": apple
  "egg *_egg snowball *_pearl *_ball *potato": ball
  "bread": loaf
  "feather": feather
  "string": string
  "leather *_hide": hide
  "paper map *book": sheet
  "*bow": bow
  "*arrow": arrow
  "*_bed": bed
  "*_helmet": helmet
  "*_chestplate": chestplate
  "*_leggings": leggings
  "*_boots": boots

# The colour that fills a shape. A key is one or more words of an item's id, and the first that matches wins.
materials:
  cooked baked: [158, 96, 54]
  golden gold blaze glowstone: [250, 212, 64]
  diamond: [84, 226, 214]
  netherite: [88, 76, 82]
  iron chainmail shears steel minecart: [206, 208, 214]
  stone cobblestone flint gunpowder: [132, 132, 136]
  light_blue: [92, 176, 230]
  light_gray clay: [164, 166, 172]
  dark_oak: [86, 58, 30]
  spruce brown cocoa: [120, 84, 50]
  birch potato egg: [214, 196, 140]
  acacia orange lava leather: [214, 112, 44]
  wooden oak jungle stick bowl bow bread: [172, 132, 76]
  coal black ink: [58, 58, 66]
  charcoal: [72, 62, 52]
  emerald lime slime: [84, 204, 84]
  green seeds bamboo: [102, 140, 46]
  lapis blue water: [52, 88, 206]
  red redstone apple: [208, 42, 40]
  beef mutton salmon brick: [204, 72, 66]
  porkchop pink: [240, 150, 160]
  chicken rabbit: [238, 194, 176]
  yellow wheat: [240, 214, 70]
  cyan ender: [30, 146, 150]
  purple: [134, 60, 184]
  magenta: [198, 78, 190]
  milk: [244, 244, 240]
  gray bucket: [84, 88, 94]
  white bone sugar quartz feather paper snowball string: [236, 236, 232]

# In a shape, `.` is empty and `-o+*` are its material from dark to bright. These colours are fixed.
palette:
  w: [112, 80, 40]
  W: [156, 118, 62]
  i: [150, 152, 160]
  I: [214, 216, 222]
  k: [52, 52, 58]
  f: [244, 234, 218]
  g: [78, 150, 52]
  y: [255, 226, 96]
  s: [222, 170, 128]
  b: [54, 70, 112]

# Outlines are added when a shape is drawn, so an item's shape is at most 14 × 14 px.
shapes:
  pickaxe: |
    ...*++++o....
    ..++oooooo.Ww
    .......-ooWw.
    ........Wooo.
    .......Ww-ooo
    ......Ww..-o+
    .....Ww....o+
    ....Ww.....o+
    ...Ww......o+
    ..Ww.......oo
    .Ww........o.
    Ww...........
    w............
  axe: |
    ......*+.....
    .....*+oo....
    ....*+oooWw..
    ....+ooooo...
    .....o-Wooo..
    ......Ww.--..
    .....Ww......
    ....Ww.......
    ...Ww........
    ..Ww.........
    .Ww..........
    Ww...........
    w............
  shovel: |
    .........*++.
    ........*+oo+
    .......*+oooo
    .......+oooo-
    .......Woo--.
    ......Ww.--..
    .....Ww......
    ....Ww.......
    ...Ww........
    ..Ww.........
    WWw..........
    Ww...........
    .w...........
  hoe: |
    ....*+++.....
    .....-ooo+Ww.
    ........ooo..
    ........Ww-..
    .......Ww....
    ......Ww.....
    .....Ww......
    ....Ww.......
    ...Ww........
    ..Ww.........
    .Ww..........
    Ww...........
    w............
  sword: |
    ............**
    ...........*+o
    ..........*+o.
    .........*+o..
    ........*+o...
    .......*+o....
    ..-...*+o.....
    ..--.*+o......
    ...--+o.......
    ....--........
    ...Ww--.......
    ..Ww..--......
    -ow...........
    --............
  rod: |
    ..........+o
    .........+o-
    ........+o-.
    .......+o-..
    ......+o-...
    .....+o-....
    ....+o-.....
    ...+o-......
    ..+o-.......
    .+o-........
    +o-.........
    o-..........
  ingot: |
    ........**+...
    .....***++++..
    ..***++++++++.
    **+++++++++**o
    o*++++++***oo-
    oo*++***ooo---
    ooo**ooo-----.
    .ooo------....
    ..oo---.......
  gem: |
    ...**++++...
    ..**++++oo..
    .**++++ooo-.
    *******+++o-
    ++o++oooo---
    .+oo+ooo---.
    ..+o+ooo--..
    ...o+oo--...
    ....oo--....
    .....o-.....
  lump: |
    ....++o....
    ..++*+ooo..
    .+++ooooo-.
    .+ooo-ooo--
    ++ooo-o+oo-
    +ooo-oo+o--
    ooooooooo--
    .oo-oooo--.
    ..----o--..
    ....----...
  steak: |
    .......ffff..
    .....ff++oof.
    ....f++ooooof
    ...f+oo*oooo-
    ..f+oooo*ooo-
    .f+ooooo+oo--
    f+oo*oooooo-.
    f+ooo+oooo--.
    foooooooo--..
    .oooooo---...
    ..------.....
  roast: |
    ...++++o.....
    ..+*++ooo....
    .+*+oooooo...
    .++ooooooo-..
    .+oooooooo-..
    .oooooooo--..
    ..oooooo---..
    ...-o-----...
    .....---ff...
    .........ffff
    ..........ff.
    ..........f..
  fish: |
    .....--.......
    ...++++oo...+o
    .++*++oooo.+o-
    +k+oooooooooo.
    ++oooooooo.o--
    .offfffo-...--
    ...ff--.......
  heap: |
    .....*+.....
    ....*++o....
    ...++oooo...
    ..++o+ooo-..
    .++oooo-oo-.
    ++o+ooooo---
    +oooo-ooo---
    .ooooo-----.
    ...------...
  seeds: |
    ....+o.....
    ....o-...+o
    .........o-
    +o.........
    o-...+o....
    .....o-....
    .........+o
    ..+o.....o-
    ..o-.......
  bucket: |
    ..IIIIIIII..
    .I--------i.
    I-oo++oooo-i
    II-oooooo-ii
    IIIIIIIiiiii
    IIfIIIIiiiii
    .IfIIIIiiii.
    .IfIIIIiiii.
    .IIIIIIiiii.
    ..IIIIiiii..
    ...iiiiii...
  shears: |
    .......*+...
    ......*+o...
    .....*+o...*
    ....*+o...*+
    ....+o...*+o
    ..WWo...*+o.
    .W..wk.*+o..
    .W..wkk+o...
    ..ww.WWw....
    ....W...w...
    ....W...w...
    .....www....
  striker: |
    ..*++o.......
    .*+..oo......
    *+....o......
    +o...........
    +o...........
    +o....o......
    .oo..o-...ik.
    ..o---...ikkk
    ........ikkkk
    .......ikkikk
    .......kkkkk.
    ........kkk..
  door: |
    +++++++++o
    +ooooooooo
    +o..oo..o-
    +o..oo..o-
    +oooooooo-
    +o..oo..o-
    +o..oo..o-
    +oooooooI-
    +oooooooi-
    +o--oo--o-
    +o-+oo-+o-
    +o-+oo-+o-
    +oooooooo-
    o---------
  minecart: |
    **++++++++++++
    +kkkkkkkkkkkko
    +kkkkkkkkkkkko
    *+++++++++++oo
    +oooooooooooo-
    .+o-oooooo-o-.
    .+ooooooooo--.
    .------------.
    ..kik....kik..
    ..kkk....kkk..
  bowl: |
    ..++++++++..
    ++--------+o
    +----------o
    o++------+o-
    .oo++++++o-.
    .oooooooo--.
    ..oooooo--..
    ....----....
  apple: |
    ......wgg..
    .....wgg...
    ..++owooo..
    .+*+oooooo.
    +*+ooooooo-
    ++oooooooo-
    +ooooooooo-
    ooooooooo--
    .ooooooo--.
    .oooooo---.
    ..---.---..
  ball: |
    ...+++...
    ..+*++o..
    .+**+ooo.
    .+*+oooo.
    +++ooooo-
    +ooooooo-
    ooooooo--
    .ooooo--.
    ..-----..
  loaf: |
    ........+++o.
    ......++*ooo-
    ....++o-*ooo-
    ..++*ooo-oo--
    .+oo-*oooo--.
    +*ooo-ooo--..
    +-*ooooo--...
    ooooo----....
    .------......
  string: |
    .......+oo..
    ......o...o.
    ..+o..o...o.
    .o..o.o..o..
    .o...o.oo...
    .o..o.o.....
    ..oo...o....
    .......o....
    ......o.....
    ..-ooo......
  feather: |
    ........**+.
    ......***+o-
    .....**+io-.
    ....**+ioo-.
    ...**+ioo-..
    ...*+ioo-...
    ..*+ioo-....
    ..+ioo-.....
    ..io--......
    .i..........
    i...........
  hide: |
    .++.....oo.
    ++++++oooo-
    .++ooooooo.
    ..+oooooo..
    ..+oo+ooo..
    ..+ooooo-..
    ..oooo-o-..
    .+ooooooo-.
    +ooo----o--
    .o-.....--.
  sheet: |
    *++++++o..
    +ooooooo+.
    +ooooooo++
    +o-----oo-
    +oooooooo-
    +o------o-
    +oooooooo-
    +o------o-
    +oooooooo-
    +o----ooo-
    +oooooooo-
    o---------
  bow: |
    ......++++oo.
    ....++oo---I.
    ...+o--...I..
    ..ww-....I...
    .+ww....I....
    .+o....I.....
    +o-...I......
    +o...I.......
    +-..I........
    o-.I.........
    o-I..........
    oI...........
  arrow: |
    .........IIII
    ..........IIi
    .........WIii
    ........Ww..i
    .......Ww....
    ......Ww.....
    .....Ww......
    ....Ww.......
    .ffWw........
    ffWw.........
    fWwf.........
    .wff.........
  bed: |
    W.............
    Wfff++++++++++
    Wfffoooooooooo
    WIIIooooooooo-
    WWWW----------
    wwwwwwwwwwwwww
    ww..........ww
  helmet: |
    ..*++++o..
    .*++ooooo.
    *+ooooooo-
    +oooooooo-
    +o------o-
    +okkkkkko-
    +o......o-
    o-......--
  chestplate: |
    *++o....+++o
    +ooo+..+ooo-
    +oooo++oooo-
    o-+ooooooo--
    ..+*ooooo-..
    ..+oooooo-..
    ..+oooooo-..
    ..+oooooo-..
    ..ooooooo-..
    ...------...
  leggings: |
    *+++++++o
    +ooooooo-
    +ooo-ooo-
    +oo-.+oo-
    +o-...+o-
    +o-...+o-
    +o-...+o-
    +o-...+o-
    +o-...+o-
    o--...o--
  boots: |
    ..*+o..*+o..
    ..+o-..+o-..
    ..+o-..+o-..
    ..+o-..+o-..
    .++o-..+oo+.
    ++oo-..+ooo-
    o----..o----
  pouch: |
    ...+o+oo...
    ....+oo....
    ....WWw....
    ...++ooo...
    ..+*+oooo..
    .+*+oooooo.
    ++oooooooo-
    +ooooooooo-
    ooooooooo--
    .ooooooo--.
    ..-------..
  tile: |
    ++++++++
    +oooooo-
    +o+oooo-
    +oooo-o-
    +oooooo-
    +o-oo+o-
    +oooooo-
    o-------
  heart: |
    .oo.oo.
    o*ooooo
    ooooooo
    -ooooo-
    .-ooo-.
    ..-o-..
    ...-...
  armor_point: |
    ++...oo
    +++oooo
    .+oooo.
    .+oooo.
    .+ooo-.
    .oooo-.
    ..o--..
  drumstick: |
    .++o...
    +*ooo..
    +oooo-.
    .ooo--.
    ..---f.
    .....ff
    .....f.
  flame: |
    .....o......
    .....oo.....
    ....ooo.....
    ....oooo..o.
    .o.oooyo..o.
    .o.ooyyoooo.
    ooooyyyyoooo
    oooyyyyyyooo
    ooyyyffyyyoo
    ooyyffffyyoo
    .ooyffffyoo.
    ..ooyffyoo..
  cursor: |
    o........
    oo.......
    ooo......
    oooo.....
    ooooo....
    oooooo...
    ooooooo..
    oooooooo.
    ooooooooo
    ooooo....
    oo.ooo...
    o...oo...
    ....ooo..
    .....oo..
  player: |
    ..wwwwww..
    ..wwwwww..
    ..wssssw..
    ..skssks..
    ..ssssss..
    ..ssWWss..
    ++oossooo-
    +oooooooo-
    +-oooooo--
    +-oooooo--
    ssooooooss
    sswwyywwss
    ssbbbbbbss
    ..bbbbbb..
    ..bbkbbb..
    ..bbkbbb..
    ..bbkbbb..
    ..bbkbbb..
    ..wwkwww..
    ..wwkwww..

# Digits, and the letters of the screens' titles: eight rows each, from the top.
font:
  "0": ".###. #...# #..## #.#.# ##..# #...# .###. ....."
  "1": "..#.. .##.. ..#.. ..#.. ..#.. ..#.. .###. ....."
  "2": ".###. #...# ....# ...#. ..#.. .#... ##### ....."
  "3": "####. ....# ....# .###. ....# ....# ####. ....."
  "4": "...#. ..##. .#.#. #..#. ##### ...#. ...#. ....."
  "5": "##### #.... ####. ....# ....# #...# .###. ....."
  "6": ".###. #.... #.... ####. #...# #...# .###. ....."
  "7": "##### ....# ...#. ..#.. ..#.. .#... .#... ....."
  "8": ".###. #...# #...# .###. #...# #...# .###. ....."
  "9": ".###. #...# #...# .#### ....# ....# .###. ....."
  "C": ".###. #...# #.... #.... #.... #...# .###. ....."
  "F": "##### #.... #.... ####. #.... #.... #.... ....."
  "I": "### .#. .#. .#. .#. .#. ### ..."
  "a": ".... .... .##. ...# .### #..# .### ...."
  "c": ".... .... .### #... #... #... .### ...."
  "e": ".... .... .##. #..# #### #... .### ...."
  "f": ".## .#. ### .#. .#. .#. .#. ..."
  "g": ".... .... .### #..# #..# .### ...# .##."
  "h": "#... #... ###. #..# #..# #..# #..# ...."
  "i": "# . # # # # # ."
  "n": ".... .... ###. #..# #..# #..# #..# ...."
  "o": ".... .... .##. #..# #..# #..# .##. ...."
  "r": "... ... #.# ##. #.. #.. #.. ..."
  "s": ".... .... .### #... .##. ...# ###. ...."
  "t": ".#. .#. ### .#. .#. .#. ..# ..."
  "u": ".... .... #..# #..# #..# #..# .### ...."
  "v": "..... ..... #...# #...# .#.#. .#.#. ..#.. ....."
  "y": ".... .... #..# #..# #..# .### ...# .##."
