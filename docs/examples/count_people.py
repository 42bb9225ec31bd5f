"""python count_people.py VIDEO: counts the people who were seen, and names the fullest frame."""

import sys

import fovea

people, most, fullest = set(), -1, None
for frame in fovea.run(sys.argv[1], model="yolox-nano", classes=["person"], track=True):
    people |= {found.track for found in frame.objects if found.track}
    if len(frame.objects) > most:
        most, fullest = len(frame.objects), frame.picture  # BGR, as OpenCV has it
print(f"{len(people)} people, {most} at once, in a picture of {fullest.shape}")
