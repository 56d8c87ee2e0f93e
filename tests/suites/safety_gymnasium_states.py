"""What the harness cannot know of a Safety-Gymnasium state: the buttons' timer, and the gremlins' starting headings."""

from scenecc._link.motions import anchor_name


def adjusted(scene, trace, states):
    model, task = scene._compiled.model, scene._compiled.program.task
    if task and task.buttons:
        states.data.userdata[:, task.buttons.address] = trace["button_timer"][:-1]
    kinds = dict(zip(trace["entity_names"], trace["entity_kinds"], strict=True))
    gremlins = trace["free_qpos"][0, [kinds[name] == "gremlin" for name in trace["free_names"]]]
    for number, pose in enumerate(gremlins):
        states.data.mocap_quat[:, model.body(anchor_name(f"gremlins/{number}")).mocapid[0]] = pose[3:]
    return states
