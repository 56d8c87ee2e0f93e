"""The features of MuJoCo's XML reference that bear on motion, each as the smallest model that shows it."""

import mujoco
import numpy as np

BOX = '<geom type="box" size=".05 .1 .2" pos=".3 0 .02" euler="20 30 0" contype="0" conaffinity="0" {}/>'
TETRAHEDRON = '<asset><mesh name="m" vertex="0 0 -.1  .1 0 .1  -.1 .1 .1  -.1 -.1 .1"/></asset>'
HEIGHT_FIELD = '<asset><hfield name="h" nrow="2" ncol="2" size="1 1 .001 .1" elevation="0 0 0 0"/></asset>'


def arm(rest="", *, joint="", body="", geom="", world=""):
    """One body on the joint `j`, with the site `s`. The sites `w` and `v` are the world's."""
    return f"""<worldbody><site name="w" pos="-.4 0 1.5"/><site name="v" pos=".1 .05 1.6" euler="0 10 0"/>{world}
      <body name="b" pos="0 0 1" {body}><joint name="j" axis="0 1 0" {joint}/>{BOX.format(geom)}
        <site name="s" pos=".4 0 0"/></body></worldbody>{rest}"""


def actuator(tag, settings="", on='joint="j"', rest="", **parts):
    return arm(f'<actuator><{tag} name="a" {on} {settings}/></actuator>{rest}', **parts)


def fixed_tendon(settings=""):
    return f'<tendon><fixed name="t" {settings}><joint joint="j" coef="2"/></fixed></tendon>'


def spatial_tendon(settings='stiffness="90" springlength=".2"', via="", world=""):
    path = f'<site site="w"/>{via}<site site="s"/>'
    return arm(f'<tendon><spatial name="t" {settings}>{path}</spatial></tendon>', world=world)


def wrapped(shape, settings=""):
    obstacle = f'<geom name="g" type="{shape}" size=".15 .2" pos="0 0 1.2" euler="90 0 0" contype="0" conaffinity="0"/>'
    return spatial_tendon(via=f'<geom geom="g" sidesite="v" {settings}/>', world=obstacle)


def equality(element, rest=""):
    return arm(f"<equality>{element}</equality>{rest}")


def touching(geom='size=".1"', ground='type="plane" size="1 1 1"', rest="", height=0.095):
    """A geom that slides and turns, a little inside the ground."""
    return f"""<worldbody><body name="fixed"><geom name="ground" {ground}/></body>
      <body name="b" pos=".01 .02 {height}">
      <joint type="slide"/><joint type="slide" axis="1 0 0"/><joint axis="0 1 1"/><geom name="g" {geom}/></body>
      </worldbody>{rest}"""


def pair(settings, geom='size=".1"', rest=""):
    return touching(geom, rest=f'<contact><pair geom1="ground" geom2="g" {settings}/></contact>{rest}')


def sensor(element, rest=""):
    return arm(f"<sensor>{element}</sensor>{rest}", world='<camera name="c" pos="0 0 3" resolution="4 3"/>')


MATERIAL = '<asset><material name="paint"/></asset>'
SLAB = 'type="box" size="1 1 .1" pos="0 0 -.1"'
FILTER = 'dyntype="filter" dynprm=".01" gainprm="30"'
FLEX = """<worldbody><flexcomp name="f" count="2 2 1" dim="2" spacing=".1 .1 .1"><edge equality="true"/></flexcomp>
  </worldbody>"""

SMOOTH = {
    "joint spring": arm(joint='stiffness="30" springref="20" ref="5" armature=".3" damping="2"'),
    "joint springdamper": arm(joint='springdamper=".1 .5"'),
    "joint stiffness polynomial": arm(joint='stiffness="1 300 900" springref="40"'),
    "joint damping polynomial": arm(joint='damping="1 30 90"'),
    "joint springyield": arm(joint='stiffness="30" springref="40" springyield=".1"'),
    "slide joint": arm(joint='type="slide" stiffness="30"'),
    "ball joint": arm(joint='type="ball" stiffness="30" damping="1"'),
    "free joint": arm(joint='type="free"'),
    "gravcomp": arm(body='gravcomp=".7"'),
    "actuatorgravcomp": actuator("motor", body='gravcomp="1"', joint='actuatorgravcomp="true" actuatorfrcrange="-2 2"'),
    "motor": actuator("motor", 'gear="30" ctrlrange="-.2 .2"'),
    "forcerange": actuator("general", 'gainprm="90" forcerange="-5 5"'),
    "jointinparent": actuator("motor", 'gear="3 9 5"', on='jointinparent="j"', joint='type="ball"'),
    "site transmission": actuator("motor", 'gear="9 0 20 0 3 0"', on='site="s"'),
    "refsite": actuator("position", 'kp="30" gear="1 0 1 0 1 0"', on='site="s" refsite="v"'),
    "slider-crank": actuator("motor", 'cranklength="2"', on='cranksite="s" slidersite="w"'),
    "position": actuator("position", 'kp="90" dampratio="1" timeconst=".02"'),
    "saturated velocity": actuator("velocity", 'kv="20" forcerange="-1 1"'),
    "velocity": actuator("velocity", 'kv="20"'),
    "intvelocity": actuator("intvelocity", 'kp="90" actrange="-.1 .1"'),
    "damper": actuator("damper", 'kv="20" ctrlrange="0 1"'),
    "cylinder": actuator("cylinder", 'timeconst=".1" area="20" bias="1 2 3"'),
    "muscle": actuator("muscle", 'lengthrange="-1 1" force="50" tausmooth=".2"'),
    "pid": actuator("pid", 'kp="30" ki="3" input="pos"'),
    "dcmotor": actuator("dcmotor", 'motorconst="1" resistance="1"'),
    "orientation": actuator("orientation", 'kp="30"', joint='type="ball"'),
    "adhesion actuator": actuator("adhesion", 'ctrlrange="0 1"', on='body="b"'),
    "user dynamics": actuator("general", 'dyntype="user" actdim="2"'),
    "filter": actuator("general", FILTER),
    "actearly": actuator("general", f'{FILTER} actearly="true"'),
    "affine gain": actuator("general", 'gaintype="affine" gainprm="9 20 -30" biastype="affine" biasprm="1 -20 -3"'),
    "actuator delay": actuator("motor", 'gear="30" nsample="3" delay=".004"'),
    "actuator damping": actuator("motor", 'gear="2" damping="30"'),
    "actuator damping polynomial": actuator("motor", 'damping="0 30 90"'),
    "actuator armature": actuator("motor", 'gear="2" armature="2"'),
    "actuator damping on a tendon": actuator("motor", 'damping="9"', on='tendon="t"', rest=fixed_tendon()),
    "tendon actuatorfrcrange": actuator(
        "general", 'gainprm="90"', 'tendon="t"', fixed_tendon('actuatorfrcrange="-2 2" actuatorfrclimited="true"')
    ),
    "fixed tendon": arm(fixed_tendon('stiffness="30" springlength=".3 .4" damping="2" armature=".2"')),
    "tendon stiffness polynomial": arm(fixed_tendon('stiffness="1 300 900" springlength=".5"')),
    "tendon damping polynomial": arm(fixed_tendon('damping="1 30 90"')),
    "tendon springyield": arm(fixed_tendon('stiffness="30" springlength=".5" springyield=".1"')),
    "spatial tendon": spatial_tendon('stiffness="90" springlength=".2" damping="9" armature="2"'),
    "cable": spatial_tendon('stiffness="90" springlength="0 .2" damping="9"'),
    "pulley": spatial_tendon(via='<site site="s"/><pulley divisor="2"/><site site="v"/>'),
    "wrapped sphere": wrapped("sphere"),
    "wrapped cylinder": wrapped("cylinder"),
    "flex": FLEX,
}  # fmt: skip

CONSTRAINTS = {
    "joint limit": arm(joint='range="5 9" margin=".02" solreflimit="-900 -9" solimplimit=".5 .8 .1 .3 3"'),
    "ball limit": arm(joint='type="ball" range="0 .1"'),
    "frictionloss": arm(joint='frictionloss="3" solreffriction=".05 1" solimpfriction=".5 .6 .1"'),
    "tendon limit": arm(fixed_tendon('range=".1 .2" margin=".01" solreflimit=".05 .7"')),
    "tendon frictionloss": arm(fixed_tendon('frictionloss="3"')),
    "connect": equality('<connect body1="b" anchor=".3 0 0" solref=".05 .5"/>'),
    "connect by sites": equality('<connect site1="s" site2="v"/>'),
    "weld": equality('<weld body1="b" relpose="0 0 -1 1 0 .1 0" anchor=".1 0 0" torquescale=".3"/>'),
    "weld by sites": equality('<weld site1="s" site2="v"/>'),
    "joint equality": equality('<joint joint1="j" polycoef=".1 1 0 0 0"/>'),
    "tendon equality": equality('<tendon tendon1="t" polycoef=".1 1 0 0 0"/>', fixed_tendon()),
    "inactive equality": equality('<joint joint1="j" polycoef=".1 1 0 0 0" active="false"/>'),
}

CAPSTANS = {
    "capstan": spatial_tendon(via='<site site="v" capstan=".3"/>'),
    "capstan with a polynomial": spatial_tendon('stiffness="9 9" springlength=".2"', '<site site="v" capstan=".3"/>'),
}

CONTACTS = {
    "condim 1": touching('size=".1" condim="1" priority="1"'),
    "condim 3": touching('size=".1" friction=".4" solref=".05 .6" solimp=".5 .8 .02"'),
    "condim 4": touching('size=".1" condim="4" friction="1 .1"'),
    "condim 6": touching('size=".1" condim="6" friction="1 .1 .1"'),
    "priority": touching('size=".1" priority="1" friction=".1" solref="-900 -9"'),
    "margin and gap": touching('size=".1" margin=".02" gap=".01"', height=0.11),
    "within the gap": touching('size=".1" margin=".002" gap=".02"', height=0.11),
    "surfacevel": touching('size=".1" surfacevel="-3 0 0 0 0 0"'),
    "adhesion": touching('size=".1" adhesion="90" gap=".05"', height=0.11),
    "pair": pair('friction=".2 .6 .1 .1 .1" solref=".05 .5" solreffriction=".1 1" margin=".01"'),
    "pair adhesion": pair('adhesion="90" gap=".05" margin="-.02"'),
    "exclude": touching(rest='<contact><exclude body1="fixed" body2="b"/></contact>'),
    "cylinder on a box": touching('type="cylinder" size=".1 .1"', SLAB),
    "ellipsoid on terrain": touching('type="ellipsoid" size=".1 .2 .1"', 'type="hfield" hfield="h"', HEIGHT_FIELD),
    "mesh with a margin": touching('type="mesh" mesh="m" margin=".01"', rest=TETRAHEDRON),
    "mesh pair with a margin": pair('margin=".01"', 'type="mesh" mesh="m"', TETRAHEDRON),
    "sphere on a box, with a margin": touching('size=".1" margin=".02"', SLAB, height=0.11),
    "sphere on a box": touching(ground=SLAB),
    "capsule on a box, with a margin": touching('type="capsule" size=".05 .05" margin=".02"', SLAB, height=0.11),
    "box on a plane": touching('type="box" size=".1 .1 .1" euler="20 30 0"', height=0.155),
    "tilted box with a margin": touching('type="box" size=".1 .1 .1" euler="20 30 0" margin=".02"', height=0.17),
    "box on a plane, with a margin": touching('type="box" size=".1 .1 .1" margin=".02"', height=0.11),
}  # fmt: skip

SENSORS = {
    "cutoff": sensor('<jointvel joint="j" cutoff=".1"/><framepos objtype="site" objname="s" cutoff=".1"/>'),
    "inertial": sensor('<accelerometer site="s"/><gyro site="s"/><velocimeter site="s"/><magnetometer site="s"/>'),
    "force and torque": sensor('<force site="s"/><torque site="s"/>'),
    "relative frames": sensor("".join(
        f'<frame{reading} objtype="site" objname="v" reftype="site" refname="s"/>'
        for reading in ("pos", "quat", "xaxis", "linvel", "angvel")
    )),
    "subtree": sensor('<subtreecom body="b"/><subtreelinvel body="b"/><subtreeangmom body="b"/>'),
    "camprojection": sensor('<camprojection site="s" camera="c"/>'),
    "rangefinder": sensor('<rangefinder site="w"/>', MATERIAL),
    "rangefinder without materials": sensor('<rangefinder site="w"/>'),
    "rangefinder data": sensor('<rangefinder site="w" data="origin"/>', MATERIAL),
    "rangefinder of a camera": sensor('<rangefinder camera="c"/>', MATERIAL),
    "sensor delay": sensor('<jointvel joint="j" nsample="3" delay=".004"/>'),
    "energy": sensor("<e_kinetic/>"),
    "limit sensor": arm('<sensor><jointlimitpos joint="j"/></sensor>', joint='range="-9 9"'),
    "contact sensor of a body": sensor('<contact body1="b"/>'),
}  # fmt: skip

PLAIN = {name: SMOOTH[name] for name in ("joint spring", "motor", "velocity", "fixed tendon", "gravcomp")}
FLUID = {"drag": arm(), "ellipsoid drag": arm(geom='fluidshape="ellipsoid"')}
GROUPS = {"group on": actuator("motor", 'gear="30"'), "group off": actuator("motor", 'gear="30" group="2"')}
BOUND = {name: CONSTRAINTS[name] for name in ("joint limit", "frictionloss", "joint equality")}
GRIP = {name: CONTACTS[name] for name in ("condim 1", "condim 3", "pair")}


def option(settings="", **flags):
    flags = " ".join(f'{name}="{state}"' for name, state in flags.items())
    return f"<option {settings}><flag {flags}/></option>"


def without(*flags):
    return dict.fromkeys(flags, "disable")


# MJX compiles once for each row, so options that do not hide one another share a row.
SUITES = {
    "euler": (option(), SMOOTH),
    "implicitfast": (option('integrator="implicitfast"'), SMOOTH),
    "rk4": (option('integrator="RK4" gravity="1 0 -3"'), PLAIN),
    "constraints": (option(), CONSTRAINTS),
    "capstans": (option(), CAPSTANS),
    "pyramidal": (option('impratio="3"'), CONTACTS),
    "elliptic": (option('cone="elliptic" impratio="3" solver="CG" fricmix="min" solmix="series"'), GRIP),
    "sensors": (option(), SENSORS),
    "fluid": (option('density="900" viscosity="2" wind="3 0 2" actuatorgroupdisable="2"'), FLUID | GROUPS),
    "no damper": (option(**without("damper", "clampctrl", "gravity")), PLAIN),
    "no spring": (option(**without("spring", "eulerdamp", "actuation", "constraint")), PLAIN | BOUND),
    "no limit": (option('timestep=".03"', **without("limit", "frictionloss", "refsafe", "warmstart")), BOUND),
    "no contact": (option(**without("contact", "equality")), BOUND | GRIP),
    "fluid under implicitfast": (option('integrator="implicitfast" viscosity="2"'), {"drag": arm()}),
    "implicit": (option('integrator="implicit"'), {"arm": arm()}),
    "discrete": (option('integrator="discrete"'), {"arm": arm()}),
    "pgs": (option('solver="PGS"'), BOUND),
    "noslip": (option('noslip_iterations="9"'), {"frictionloss": arm(joint='frictionloss="900"')}),
    **{
        flag: (option(**{flag: "enable"}), {"contact": touching()})
        for flag in ("override", "energy", "fwdinv", "diagexact", "speculative", "primalnoslip")
    },
}  # fmt: skip


def spec_of(options, feature=""):
    spec = mujoco.MjSpec.from_string(f"<mujoco>{options}{feature}</mujoco>")
    spec.option.tolerance = 1e-14
    return spec


def side_by_side(options, features):
    """One model that holds all the features, each with the prefix `NUMBER/` and contact bits of its own."""
    spec = spec_of(options)
    for number, feature in enumerate(features):
        child = spec_of(options, feature)
        for geom in child.geoms:
            geom.contype = geom.conaffinity = geom.contype << number % 31
        for count, element in enumerate((*child.joints, *child.sensors)):
            element.name = element.name or f"unnamed{count}"
        spec.attach(child, prefix=f"{number}/", frame=spec.worldbody.add_frame())
    return spec.compile()


def in_motion(model):
    data = mujoco.MjData(model)
    data.qvel = 0.5
    data.ctrl = 0.6
    data.act = 0.05
    mujoco.mj_integratePos(model, data.qpos, np.ones(model.nv), 0.002)
    return data
