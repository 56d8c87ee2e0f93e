from scenecc._cli import main

main()
