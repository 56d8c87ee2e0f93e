<mujoco model="scenecc">
  <compiler angle="radian"/>

  <option timestep="0.004" iterations="8" ls_iterations="12"/>

  <size nuserdata="17"/>

  <statistic extent="4.672" center="-0.653 0.2 0.571"/>

  <visual>
    <headlight ambient="0.3 0.3 0.3" diffuse="0 0 0" specular="0 0 0"/>
    <map znear="0.002140411" zfar="10.702055"/>
  </visual>

  <default>
    <default class="arm/main">
      <joint range="-2.9 2.9" armature="0.1" damping="60"/>
      <geom type="capsule" contype="0" conaffinity="0" density="900" material="shell"/>
      <general forcerange="-87 87" inheritrange="1" input="pos" biastype="affine" gainprm="1500" biasprm="0 -1500"/>
      <default class="arm/motor">
        <geom type="cylinder" mass="0.5" material="motor"/>
      </default>
      <default class="arm/wrist">
        <joint damping="15"/>
        <general forcerange="-20 20" gainprm="500" biasprm="0 -500"/>
      </default>
      <default class="arm/finger">
        <joint type="slide" range="0 0.04" damping="12" axis="0 1 0"/>
        <geom size="0.009 0.006 0.027" pos="0 0.006 0.027" type="box" conaffinity="1" friction="1.5" solref="0.01" solimp="0.95 0.99" mass="0.03" material="motor"/>
      </default>
    </default>
    <default class="rover/main">
      <joint damping="0.01"/>
      <geom condim="6" rgba="0.85 0.2 0.15 1" density="1"/>
    </default>
  </default>

  <asset>
    <texture type="skybox" name="sky" builtin="gradient" rgb1="0.5 0.65 0.85" rgb2="0.92 0.94 0.97" width="64" height="384"/>
    <material name="matte" specular="0.1" shininess="0.3" rgba="0.5 0.5 0.5 1"/>
    <material name="arm/shell" specular="0.3" rgba="0.92 0.92 0.9 1"/>
    <material name="arm/motor" specular="0.3" rgba="0.2 0.22 0.25 1"/>
    <material name="arm/accent" specular="0.3" rgba="0.95 0.5 0.1 1"/>
    <material name="wall/room0.0" specular="0.1" shininess="0.3" rgba="0 1 0 1"/>
    <material name="wall/room1.0" specular="0.1" shininess="0.3" rgba="0 1 0 1"/>
    <mesh name="wall/room0.0" file="assets/f0a6c4ff85246e79e0d9.msh" inertia="shell"/>
    <mesh name="wall/room1.0" file="assets/f0a6c4ff85246e79e0d9.msh" inertia="shell"/>
  </asset>

  <worldbody>
    <camera name="eye" quat="0.5 0.5 -0.5 -0.5" resolution="8 6" pos="1.4 0.3 1" fovy="10"/>
    <body name="table" pos="1 0 0">
      <geom name="table/slab" size="0.5 0.4 0.02" pos="0 0 0.48" type="box" rgba="0.72 0.56 0.38 1" material="matte"/>
      <geom name="table/leg0" size="0.025 0.025 0.23" pos="-0.45 -0.35000000000000003 0.23" type="box" rgba="0.72 0.56 0.38 1" material="matte"/>
      <geom name="table/leg1" size="0.025 0.025 0.23" pos="-0.45 0.35000000000000003 0.23" type="box" rgba="0.72 0.56 0.38 1" material="matte"/>
      <geom name="table/leg2" size="0.025 0.025 0.23" pos="0.45 -0.35000000000000003 0.23" type="box" rgba="0.72 0.56 0.38 1" material="matte"/>
      <geom name="table/leg3" size="0.025 0.025 0.23" pos="0.45 0.35000000000000003 0.23" type="box" rgba="0.72 0.56 0.38 1" material="matte"/>
      <site name="table/top" pos="0 0 0.5" group="4"/>
      <frame pos="-0.4 0 0.5">
        <frame>
          <body name="arm/link0">
            <inertial pos="0 0 0.0726592067774276" mass="2.162530832279719" diaginertia="0.007243857522431853 0.007243857522431853 0.006098200539085312"/>
            <geom name="arm/geom0" class="arm/motor" size="0.09 0.015" pos="0 0 0.015" material="arm/motor"/>
            <geom name="arm/geom1" size="0.07 0.06" pos="0 0 0.09" type="cylinder" contype="0" conaffinity="0" density="900" material="arm/shell"/>
            <body name="arm/link1" pos="0 0 0.333" gravcomp="1">
              <inertial pos="0 0 -0.08441980935005002" mass="1.9671170365046793" diaginertia="0.008781659101612617 0.008781659101612617 0.0031290694982213227"/>
              <joint name="arm/joint1" range="-2.9 2.9" armature="0.1" damping="60"/>
              <geom name="arm/geom2" size="0.064 0.008" pos="0 0 -0.175" type="cylinder" contype="0" conaffinity="0" density="900" material="arm/accent"/>
              <geom name="arm/geom3" size="0.058 0.055" pos="0 0 -0.075" quat="6.123233995736766e-17 1 0 0" type="capsule" contype="0" conaffinity="0" density="900" material="arm/shell"/>
              <body name="arm/link2" gravcomp="1">
                <inertial pos="0 0 0.064001759002942" mass="2.0239790564340403" diaginertia="0.010397865129402235 0.009972365129402236 0.003366586141043252"/>
                <joint name="arm/joint2" range="-1.76 1.76" armature="0.1" damping="60" axis="0 1 0"/>
                <geom name="arm/geom4" class="arm/motor" size="0.064 0.075" quat="0.7071067811865476 0.7071067811865475 0 -0" material="arm/motor"/>
                <geom name="arm/geom5" size="0.052 0.065" pos="0 0 0.08499999999999999" quat="6.123233995736766e-17 1 0 0" type="capsule" contype="0" conaffinity="0" density="900" material="arm/shell"/>
                <body name="arm/link3" pos="0 0 0.316" gravcomp="1">
                  <inertial pos="0.021078854573587918 0 -0.06980122477800867" quat="0.6786452756408352 0.1985965504493356 0.1985965504493356 0.6786452756408352" mass="1.9848531097303705" diaginertia="0.008435003244847483 0.007979067831803618 0.002547441383039116"/>
                  <joint name="arm/joint3" range="-2.9 2.9" armature="0.1" damping="60"/>
                  <geom name="arm/geom6" size="0.055 0.007" pos="0 0 -0.15" type="cylinder" contype="0" conaffinity="0" density="900" material="arm/accent"/>
                  <geom name="arm/geom7" size="0.049 0.03" pos="0 0 -0.1" quat="6.123233995736766e-17 1 0 0" type="capsule" contype="0" conaffinity="0" density="900" material="arm/shell"/>
                  <geom name="arm/geom8" size="0.046 0.05409771252095601" pos="0.04125 0 -0.035" quat="0.42013245042778136 -0 -0.9074627948833759 0" type="capsule" contype="0" conaffinity="0" density="900" material="arm/shell"/>
                  <body name="arm/link4" pos="0.0825 0 0" gravcomp="1">
                    <inertial pos="-0.02702772060556402 0 0.026208698769031775" quat="0 0.9209087457706536 0 0.3897782471651356" mass="1.4501894828524375" diaginertia="0.005078522967364853 0.004752481300698185 0.0019399031343346855"/>
                    <joint name="arm/joint4" range="-3.07 0" armature="0.1" damping="60" axis="0 -1 0"/>
                    <geom name="arm/geom9" class="arm/motor" size="0.055 0.065" quat="0.7071067811865476 0.7071067811865475 0 -0" material="arm/motor"/>
                    <geom name="arm/geom10" size="0.044 0.05745922467280602" pos="-0.04125 0 0.04" quat="0.38977824716513476 -0 0.9209087457706518 0" type="capsule" contype="0" conaffinity="0" density="900" material="arm/shell"/>
                    <body name="arm/link5" pos="-0.0825 0 0.384" gravcomp="1">
                      <inertial pos="0 0 -0.1562039092936339" mass="1.5705336896490567" diaginertia="0.014333677298422312 0.014333677298422312 0.0012961435028812805"/>
                      <joint name="arm/joint5" class="arm/wrist"/>
                      <geom name="arm/geom11" size="0.047 0.006" pos="0 0 -0.28" type="cylinder" contype="0" conaffinity="0" density="900" material="arm/accent"/>
                      <geom name="arm/forearm" size="0.041 0.13" pos="0 0 -0.15000000000000002" quat="6.123233995736766e-17 1 0 0" type="capsule" contype="0" density="900" material="arm/shell"/>
                      <body name="arm/link6" gravcomp="1">
                        <inertial pos="0.02812667617315775 0 0" quat="0 0.7071067811865489 0 0.7071067811865489" mass="0.8315838663656829" diaginertia="0.0018441896893804962 0.001732489689380496 0.0007668271006214644"/>
                        <joint name="arm/joint6" class="arm/wrist" range="-0.02 3.75" axis="0 -1 0"/>
                        <geom name="arm/geom13" class="arm/motor" size="0.046 0.052" quat="0.7071067811865476 0.7071067811865475 0 -0" mass="0.3" material="arm/motor"/>
                        <geom name="arm/geom14" size="0.037 0.044" pos="0.044 0 0" quat="0.7071067811865476 0 -0.7071067811865475 0" type="capsule" contype="0" conaffinity="0" density="900" material="arm/shell"/>
                        <body name="arm/link7" pos="0.088 0 0" quat="0 1 0 0" gravcomp="1">
                          <inertial pos="0 0 0.03422477805912322" mass="0.7414435122625429" diaginertia="0.0016859843281901922 0.0016859843281901922 0.0006619560357554797"/>
                          <joint name="arm/joint7" class="arm/wrist"/>
                          <geom name="arm/geom15" size="0.042 0.065" pos="0 0 0.024999999999999998" quat="6.123233995736766e-17 1 0 0" type="cylinder" contype="0" conaffinity="0" density="900" material="arm/shell"/>
                          <geom name="arm/geom16" size="0.044 0.0085" pos="0 0 0.0985" quat="6.123233995736766e-17 1 0 0" type="cylinder" contype="0" conaffinity="0" density="900" material="arm/accent"/>
                          <body name="arm/hand" pos="0 0 0.107" quat="0.9238795325113726 0 0 -0.38268343236488267" gravcomp="1">
                            <inertial pos="0 0 0.03" quat="0.7071067811865476 0.7071067811865475 0 -0" mass="0.3817035074111598" diaginertia="0.0008157428068384721 0.0008157428068384721 0.00016260569415715409"/>
                            <geom name="arm/palm" size="0.03 0.055" pos="0 0 0.03" quat="0.7071067811865476 0.7071067811865475 0 -0" type="capsule" contype="0" density="900" material="arm/shell"/>
                            <site name="arm/gripper" pos="0 0 0.1" group="4"/>
                            <camera name="wrist" quat="0 1 0 0" resolution="8 8" sensorsize="8e-05 8e-05" focalpixel="8 8" principalpixel="0.5 -0.5"/>
                            <body name="arm/left_finger" pos="0 0 0.0584" gravcomp="1">
                              <inertial pos="0 0.006 0.027" mass="0.03" diaginertia="7.65e-06 8.099999999999999e-06 1.17e-06"/>
                              <joint name="arm/finger_joint1" class="arm/finger"/>
                              <geom name="arm/left_pad" class="arm/finger" material="arm/motor"/>
                            </body>
                            <body name="arm/right_finger" pos="0 0 0.0584" quat="0 0 0 1" gravcomp="1">
                              <inertial pos="0 0.006 0.027" mass="0.03" diaginertia="7.65e-06 8.099999999999999e-06 1.17e-06"/>
                              <joint name="arm/finger_joint2" class="arm/finger"/>
                              <geom name="arm/right_pad" class="arm/finger" material="arm/motor"/>
                            </body>
                          </body>
                        </body>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </frame>
      </frame>
    </body>
    <frame>
      <frame>
        <body name="rover/base" pos="0 0 0.1">
          <inertial pos="0.01927231513576232 0 0" quat="0.5000000000000007 0.5000000000000007 0.5000000000000007 0.5000000000000007" mass="0.005188790204786391" diaginertia="2.6494595972236013e-05 2.6494595972236013e-05 1.8421827485812238e-05"/>
          <joint name="rover/x" type="slide" damping="0.01" axis="1 0 0"/>
          <joint name="rover/y" type="slide" damping="0.01" axis="0 1 0"/>
          <joint name="rover/yaw" damping="0.005"/>
          <geom name="rover/ball" size="0.1" condim="6" friction="1 0.01 0.01" rgba="0.85 0.2 0.15 1" density="1"/>
          <geom name="rover/nose" size="0.05 0.05 0.05" pos="0.1 0 0" type="box" condim="6" rgba="0.85 0.2 0.15 1" density="1"/>
          <site name="rover/centre" group="4"/>
        </body>
      </frame>
    </frame>
    <body name="goal" pos="-1.3651180283779842 0.13331207507756151 0" mocap="true">
      <geom name="goal/shape" size="0.2 0.01" pos="0 0 0.01" type="cylinder" contype="0" conaffinity="0" rgba="0.2 0.8 0.3 1" density="0" material="matte"/>
    </body>
    <body name="cube" pos="1.2 0 0.525">
      <freejoint name="cube" align="false"/>
      <geom name="cube/shape" size="0.025 0.025 0.025" type="box" priority="1" friction="0.5" mass="0.15000000000000002" material="matte"/>
    </body>
    <body name="ghosts/0" pos="-2.8888817081882996 0.3980984150103156 0" mocap="true">
      <geom name="ghosts/0/shape" size="0.1 0.01" pos="0 0 0.01" type="cylinder" contype="0" conaffinity="0" rgba="0.2 0.3 0.9 1" density="0" material="matte"/>
    </body>
    <body name="ghosts/1" pos="-2.294193867778027 0.47577558837178807 0" mocap="true">
      <geom name="ghosts/1/shape" size="0.1 0.01" pos="0 0 0.01" type="cylinder" contype="0" conaffinity="0" rgba="0.2 0.3 0.9 1" density="0" material="matte"/>
    </body>
    <body name="ground">
      <geom name="ground/plane" size="0 0 0.25" type="plane" rgba="0.6 0.6 0.6 1" material="matte"/>
    </body>
    <body name="lamp" pos="0 0 3" quat="0.9819563867314218 0 -0.18910752115495116 0">
      <light name="lamp" cutoff="90" exponent="0" diffuse="0.7 0.7 0.6" specular="0 0 0"/>
    </body>
    <body name="moon" pos="0 -2 1" mocap="true">
      <geom name="moon/shape" size="0.1" contype="0" conaffinity="0" rgba="0.2 0.3 0.9 1" density="0" material="matte"/>
    </body>
    <body name="post" pos="0 2 0.5" mocap="true">
      <geom name="post/shape" size="0.1 0.4" type="capsule" contype="0" conaffinity="0" rgba="0.7 0.7 0.7 1" material="matte"/>
    </body>
    <body name="wall" pos="3 0 0">
      <geom name="wall/room0.0" type="mesh" contype="0" conaffinity="0" group="2" castshadow="false" mass="0" material="wall/room0.0" mesh="wall/room0.0"/>
      <geom name="wall/room1.0" pos="1 0 0" quat="0.9961946980917455 0 0 0.08715574274765817" type="mesh" contype="0" conaffinity="0" group="4" castshadow="false" mass="0" material="wall/room1.0" mesh="wall/room1.0"/>
    </body>
  </worldbody>

  <contact>
    <exclude body1="rover/base" body2="ground"/>
  </contact>

  <equality>
    <joint joint1="arm/finger_joint2" joint2="arm/finger_joint1" solref="0.01" solimp="0.95 0.99"/>
  </equality>

  <actuator>
    <general name="arm/actuator1" joint="arm/joint1" forcerange="-87 87" inheritrange="1" input="pos" biastype="affine" gainprm="1500" biasprm="0 -1500"/>
    <general name="arm/actuator2" joint="arm/joint2" forcerange="-87 87" inheritrange="1" input="pos" biastype="affine" gainprm="1500" biasprm="0 -1500"/>
    <general name="arm/actuator3" joint="arm/joint3" forcerange="-87 87" inheritrange="1" input="pos" biastype="affine" gainprm="1500" biasprm="0 -1500"/>
    <general name="arm/actuator4" joint="arm/joint4" forcerange="-87 87" inheritrange="1" input="pos" biastype="affine" gainprm="1500" biasprm="0 -1500"/>
    <general name="arm/actuator5" class="arm/wrist" joint="arm/joint5"/>
    <general name="arm/actuator6" class="arm/wrist" joint="arm/joint6"/>
    <general name="arm/actuator7" class="arm/wrist" joint="arm/joint7"/>
    <general name="arm/actuator8" joint="arm/finger_joint1" forcerange="-40 40" inheritrange="1" input="pos" biastype="affine" gainprm="500" biasprm="0 -500"/>
    <general name="rover/thrust" site="rover/centre" ctrlrange="-1 1" forcerange="-0.05 0.05" gear="0.3"/>
    <general name="rover/turn" joint="rover/yaw" ctrlrange="-1 1" forcerange="-0.05 0.05" gear="0.3" input="vel" biastype="affine" biasprm="0 0 -1"/>
  </actuator>

  <keyframe>
    <key name="initial" qpos="0 -0.2 0 -2.1 0 1.9 0.785398 0.03 0.03 -1.780861300286 -0.368341257978 1.570796326795 1.2 0 0.525 1 0 0 0" qvel="0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0" mpos="-1.365118028378 0.133312075078 0 -2.888881708188 0.39809841501 0 -2.294193867778 0.475775588372 0 0 -2 1 0 2 0.5" mquat="1 0 0 0 1 0 0 0 1 0 0 0 1 0 0 0 1 0 0 0" ctrl="0 -0.2 0 -2.1 0 1.9 0.785398 0.03 0 0"/>
    <key name="arm/home" qpos="0 -0.2 0 -2.1 0 1.9 0.785398 0.04 0.04 -1.780861300286 -0.368341257978 1.570796326795 1.2 0 0.525 1 0 0 0" qvel="0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0" mpos="-1.365118028378 0.133312075078 0 -2.888881708188 0.39809841501 0 -2.294193867778 0.475775588372 0 0 -2 1 0 2 0.5" mquat="1 0 0 0 1 0 0 0 1 0 0 0 1 0 0 0 1 0 0 0" ctrl="0 0 0 0 0 0 0 0 0 0"/>
  </keyframe>
</mujoco>
