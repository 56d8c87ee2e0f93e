<mujoco model="scenecc">
  <compiler angle="radian"/>

  <option iterations="10" ls_iterations="12"/>

  <size nuserdata="22"/>

  <statistic extent="1.839" center="-0.064 0.182 0.101"/>

  <visual>
    <headlight ambient="0.3 0.3 0.3" diffuse="0 0 0" specular="0 0 0"/>
    <map znear="0.005437738" zfar="27.18869"/>
  </visual>

  <default>
    <default class="rover/main">
      <joint damping="0.01"/>
      <geom condim="6" rgba="0.85 0.2 0.15 1" density="1"/>
    </default>
  </default>

  <asset>
    <texture type="2d" name="b31f0dd3be6491c8043d.png" file="assets/b31f0dd3be6491c8043d.png"/>
    <texture type="skybox" name="sky" builtin="gradient" rgb1="0.5 0.65 0.85" rgb2="0.92 0.94 0.97" width="64" height="384"/>
    <material name="matte" specular="0.1" shininess="0.3" rgba="0.5 0.5 0.5 1"/>
    <material name="room/room0.0" specular="0.1" shininess="0.3"/>
    <material name="room/room1.0" texture="b31f0dd3be6491c8043d.png" specular="0.1" shininess="0.3"/>
    <material name="room/room2.0" specular="0.1" shininess="0.3"/>
    <mesh name="room/room0.0" file="assets/c8a79a14c56cba97e8b0.msh" inertia="shell"/>
    <mesh name="room/room1.0" file="assets/b3a863058687b86fcae8.msh" inertia="shell"/>
    <mesh name="room/room2.0" file="assets/c8a79a14c56cba97e8b0.msh" inertia="shell"/>
  </asset>

  <worldbody>
    <camera name="side" quat="-0.5306952540556269 -0.33150764457777665 -0.41326275069697943 -0.6615732217946055" resolution="24 16" pos="1.8 0.4 1.2" fovy="60"/>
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
          <camera name="head" quat="0.5 0.5 -0.5 -0.5" resolution="16 12" pos="0.1 0 0.25" fovy="80"/>
        </body>
      </frame>
    </frame>
    <body name="goal" pos="0.5555217251692638 0.11664806569286632 0" mocap="true">
      <geom name="goal/shape" size="0.3 0.01" pos="0 0 0.01" type="cylinder" contype="0" conaffinity="0" rgba="0.2 0.8 0.3 1" density="0" material="matte"/>
    </body>
    <body name="box" pos="-0.6913524397020105 0.3096321005635788 0.2">
      <freejoint name="box" align="false"/>
      <geom name="box/shape" size="0.15 0.15 0.2" type="box" material="matte"/>
    </body>
    <body name="ground">
      <geom name="ground/plane" size="0 0 0.25" type="plane" group="3" rgba="0.5 0.5 0.5 0"/>
    </body>
    <body name="lamp" pos="0 0 2">
      <light name="lamp" cutoff="90" exponent="0" specular="0 0 0"/>
    </body>
    <body name="room">
      <geom name="room/room0.0" type="mesh" contype="0" conaffinity="0" group="2" castshadow="false" mass="0" material="room/room0.0" mesh="room/room0.0"/>
      <geom name="room/room1.0" type="mesh" contype="0" conaffinity="0" group="4" castshadow="false" mass="0" material="room/room1.0" mesh="room/room1.0"/>
      <geom name="room/room2.0" pos="0.5 0 0" quat="0.7071067811865476 0 0 0.7071067811865475" type="mesh" contype="0" conaffinity="0" group="4" castshadow="false" mass="0" material="room/room2.0" mesh="room/room2.0"/>
    </body>
  </worldbody>

  <contact>
    <exclude body1="rover/base" body2="ground"/>
  </contact>

  <actuator>
    <general name="rover/thrust" site="rover/centre" ctrlrange="-1 1" forcerange="-0.05 0.05" gear="0.3"/>
    <general name="rover/turn" joint="rover/yaw" ctrlrange="-1 1" forcerange="-0.05 0.05" gear="0.3" input="vel" biastype="affine" biasprm="0 0 -1"/>
  </actuator>

  <keyframe>
    <key name="initial" qpos="0.082177012393 -0.138127971742 0 -0.691352439702 0.309632100564 0.2 1 0 0 0" qvel="0 0 0 0 0 0 0 0 0" mpos="0.555521725169 0.116648065693 0" mquat="1 0 0 0" ctrl="0 0"/>
  </keyframe>
</mujoco>
