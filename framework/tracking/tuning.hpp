// The tracker's constants; docs/reference/tracking.md says what they were fitted to. Lengths are in sizes of the
// object, which is the root of its box's area, and times are in seconds.
#pragma once

namespace fovea::tuning {

// Standard deviations of a box's centre: as measured, as it strays in a second, and of its speed's change in a second.
inline constexpr float centre_noise = 0.06F;
inline constexpr float centre_stray = 0.065F;
inline constexpr float centre_swerve = 0.55F;
inline constexpr float first_speed = 3.0F;
// The same for its width and height.
inline constexpr float side_noise = 0.08F;
inline constexpr float side_stray = 0.06F;
inline constexpr float side_swerve = 0.045F;
inline constexpr float first_growth = 0.25F;
// What moves up or down the picture fast is coming near or going away, and so changes its speed and its size. These add
// to the swerves for each size a second beyond the first.
inline constexpr float walking_rise = 0.4F;
inline constexpr float centre_rush = 2.0F;
inline constexpr float side_rush = 1.5F;
// The power of its size by which such an object's speed grows; 2 is that of perspective.
inline constexpr float nearing_power = 1.2F;
// How much noisier a box is at a score of 0, and for each standard deviation that its sides are off.
inline constexpr float doubt_noise = 2.4F;
inline constexpr float misfit_noise = 0.5F;
// The share of the way from the filtered box to the detected one that results show.
inline constexpr float shown_detection = 0.57F;

// A track and a box may be matched if these add up to more than 0.
inline constexpr float match_base = 2.5F;
inline constexpr float weak_base = 0.3F;
inline constexpr float per_overlap = 3.2F;
inline constexpr float per_score = 1.4F;
inline constexpr float per_distance = 1.7F;
inline constexpr float per_misfit = 1.6F;
inline constexpr float per_vagueness = 1.3F;
inline constexpr float per_score_change = 0.8F;
inline constexpr float per_lost_second = 0.7F;
inline constexpr float if_unconfirmed = 1.0F;
inline constexpr float if_other_class = 4.0F;
inline constexpr float per_likeness = 3.0F;
inline constexpr float usual_vagueness = 1.7F;
inline constexpr float excused_vagueness = 0.8F;
// Squared distances in standard deviations count in full up to about this, and less beyond.
inline constexpr float tail = 6.5F;
// How far a box is looked for: in standard deviations, and sizes besides.
inline constexpr float reach_deviations = 4.0F;
inline constexpr float reach_sizes = 0.5F;

// A track is confirmed when its boxes' scores, less the first of these each, add up to the second.
inline constexpr float idle_score = 0.5F;
inline constexpr float proof = 0.6F;
inline constexpr float unconfirmed_age = 0.09F;
// A box that overlaps a matched one by more is taken for the same object.
inline constexpr float double_overlap = 0.5F;

// How long a lost track's box is predicted: in the open, and behind a box that covers this share of it.
inline constexpr float shown_in_open = 0.22F;
inline constexpr float shown_behind = 0.62F;
inline constexpr float behind_share = 0.67F;
// And no longer than this share of the time that it was seen.
inline constexpr float shown_of_life = 0.6F;

// Where a model skips frames. An object whose pixels have stayed the same for this long stands still, and is kept
// through this many looks that miss it. When it starts, its speed has this standard deviation.
inline constexpr float standing_time = 0.3F;
inline constexpr int standing_misses = 2;
inline constexpr float starting_speed = 0.7F;
// A look counts towards a track's proof for at most this many frames.
inline constexpr int frames_of_proof = 3;
// Between looks an object is followed by its pixels, up to this misfit. Their place has the first standard deviation,
// and the second more at a misfit of 1. Results show this share of the way from the filtered box to there.
inline constexpr float worst_misfit = 0.7F;
inline constexpr float patch_noise = 0.03F;
inline constexpr float misfit_patch_noise = 0.15F;
inline constexpr float shown_patch = 0.7F;
// A track is erratic for a while after its class has flickered, or its score has swung by this much.
inline constexpr float erratic_swing = 0.3F;
inline constexpr float erratic_time = 0.25F;
// After a flicker of its class it is looked at with all its surroundings for this long.
inline constexpr float ambiguous_time = 1.0F;
// How long a track does without a look: if it is erratic or starts to move, if it is unconfirmed, and otherwise for as
// long as it takes to move by its own size, within these bounds. If its pixels are lost it is the first of those.
inline constexpr float erratic_patience = 0.08F;
inline constexpr float unconfirmed_patience = 0.12F;
inline constexpr float least_patience = 0.2F;
inline constexpr float most_patience = 0.3F;

// What all settled tracks are off by is put down to the camera: this share to its place, and this to its speed.
inline constexpr float camera_shift = 0.7F;
inline constexpr float camera_swerve = 0.07F;
inline constexpr float camera_calming = 0.65F;
inline constexpr float settled_age = 0.28F;

}  // namespace fovea::tuning
