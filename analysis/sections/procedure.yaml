# How the methods text words each kind. These are Jinja templates over a kind's keys, as a session stored them.
# A key that a factor or the level sets holds its values in words, such as "200 or 400", so do no sums on keys.

stimuli:
  dot-grid: >-
    two black boxes side by side, each a grid of {{grid}} × {{grid}} cells of {{cell_px}} px, with white dots of
    {{dot_px}} px in random cells. One box held {{base}} dots, and the other more
  dot-cloud: >-
    {% if layout == "single" %}one array{% else %}two arrays{% endif %} of randomly placed
    {{"dot" if shape == "circle" else shape}}s
    {% if layout == "sides" %}side by side{% elif layout == "sequential" %}one after the other
    {% elif layout == "intermixed" %}intermixed in {{(colours or ["blue", "yellow"]) | listed}}{% endif %}
    in an image of {{size_px[0]}} × {{size_px[1]}} px, on the grey level {{background}} at a contrast of {{contrast}}.
    {% if pairs %}The counts were {{pairs | map("join", ":") | listed}}
    {% elif layout != "single" %}The less numerous array held {{(base or 20) | span}}{% endif %}
    {% if pairs or layout != "single" %}.{% endif %}
    {% if dot_px %}The typical diameter was {{dot_px}} px.{% endif %}
    Diameters varied within an array by up to {{spread}} of their mean, and the area of a dot between images by up to
    {{jitter}} of its mean
    {% if clutter %}. Behind the dots lay {{clutter}} faint strokes{% endif %}
    {% set names = {"area": "total area", "dot_size": "area for each dot", "perimeter": "total perimeter",
    "hull": "convex hull", "density": "density", "size": "Size (DeWind et al. 2015)",
    "spacing": "Spacing (DeWind et al. 2015)"} %}
    {% for cue, ratio in (cues or {}).items() if ratio is not none %}. The ratio of the more numerous array to the other
    in {{names[cue]}} was {{ratio | span}}{% endfor %}
  gabor: >-
    {% if judge == "contrast" %}two Gabor patches side by side{% elif judge == "interval" %}two Gabor patches in turn
    {% elif judge == "tilt" %}one Gabor patch, tilted left or right{% else %}a Gabor patch or none{% endif %}
    on mid grey, each in a square of {{size_px}} px, with a period of {{period_px}} px, an envelope of SD {{sigma_px}} px
    and white noise of RMS contrast {{noise}}
    {% if judge != "presence" %}. The Michelson contrast of the {{"weaker" if judge != "tilt"}} patch was
    {{contrast}}{% endif %}
    {% if tilt_deg is not none and judge != "tilt" %}. The stripes lay {{tilt_deg}}° from vertical{% endif %}
    . The pixels' values were linear in contrast
  moving-dots: >-
    a clip of {{frames}} frames of {{frame_ms}} ms, with about {{dots}} dots of {{dot_px}} px behind a round window of
    {{size_px}} px. Signal dots, chosen anew for each frame, stepped {{step_px}} px
    {% if directions %}{{directions | join(" or ")}}{% else %}in one direction{% endif %}, and the others
    {{"jumped to random places" if noise == "position" else "stepped in random directions"}}
  shape-memory: >-
    {{set_size}} shapes to study, each filling half of a grid of {{grid}} × {{grid}} blocks of {{block_px}} px, and then
    a studied shape beside a changed one
  shapes: >-
    an image of {{size_px[0]}} × {{size_px[1]}} px on the grey level {{background}}
    {% if shapes %}, with {{shapes | drawn}}{% endif %}
    {% if array %}, with {{array.set_size}} shapes in a {{array.layout}}, drawn from {{array.of | drawn}}{% endif %}
    {% if target %}. On half of the trials it held a target: {{target | drawn}}{% endif %}
    {% if one_of %}. It held one of these: {% for name, own in one_of.items() %}{{own | drawn}} for “{{name}}”{{", or " if not loop.last}}{% endfor %}{% endif %}
    {% if change %}. On half of the trials, the {{change | plain}} of one shape changed between study and test{% endif %}
    {% if mask %}. Its mask was made of {{mask.count}} random shapes{% endif %}
  word-lists: >-
    one word from {% if only %}the list “{{only}}” of {{lists[only] | length}}{% else %}the lists
    {% for name, words in lists.items() %}“{{name}}” ({{words | length}} words){{" and " if not loop.last}}{% endfor %}
    {% endif %}
  arithmetic: a generated problem of mental arithmetic, with {{n_options}} options
  logic: a generated problem of logic, about rules that link lamps, with {{n_options}} options
  spatial: a generated problem about where places lie from each other, with {{n_options}} options
  temporal: a generated problem about the weekday of an event, with {{n_options}} options
  composite: >-
    two items, one above the other, that both had to be answered rightly:
    {{of | map(attribute="stimulus") | map("stimulus") | join("; and ")}}

# What the level of each stimulus is.
levels:
  dot-grid: the difference in dots
  dot-cloud: '{{"the count" if layout == "single" else "the " ~ level_is ~ " of the counts"}}'
  gabor: >-
    {{"the tilt in degrees" if judge == "tilt" else "the contrast" if judge == "presence" else "the difference in contrast"}}
  moving-dots: the coherence
  shape-memory: the number of blocks moved
  arithmetic: 10 minus the number of operations
  logic: 10 minus the number of rules
  spatial: 10 minus the number of relations
  temporal: 10 minus the number of intervals

shape: >-
  {{shape | either | with_article}}{% if text %} ({{text | either}}){% endif %} of {{size_px | either}} px
  {% if angle_deg and angle_deg | either != "0" %}at {{angle_deg | either}}°{% endif %}
  {% if fins_deg %}with fins at {{fins_deg}}°{% endif %}
  {% if colour != [[255, 255, 255]] %}in the RGB colour {{colour | either}}{% endif %}

staircases:
  up-down: >-
    a {{down}}-down, {{up}}-up staircase (Levitt 1971){% if follows %} on the answer “{{follows}}”{% endif %}.
    It started at {{start}}, and moved by {{step_sizes | listed}}{{" in the natural log" if scale == "log"}}
    {% if step_trials %}, changing its step after the trials {{step_trials | listed}}
    {% elif step_sizes | length > 1 %}, taking the next of these sizes at each reversal{% endif %}
    {% if up_factor != 1 %}. A step up was {{up_factor}} times a step down (Kaernbach 1991){% endif %}
    {% if initial_rule %}. Up to its first reversal it ran 1-down, 1-up{% endif %}
    {% if min is not none and max is not none %}. It stayed between {{min}} and {{max}}
    {% elif min is not none %}. Its lowest level was {{min}}{% elif max is not none %}. Its highest level was {{max}}{% endif %}
  quest-plus: >-
    QUEST+ (Watson 2017){% if follows %} on the answer “{{follows}}”{% endif %}, with a Weibull function and a guess
    rate of {{guess}}. It chose among the levels {{levels | span}}, with uniform priors over the threshold
    ({{thresholds | span}}), the slope ({{slopes | span}}) and the lapse rate ({{lapses | span}})

# Pieces that several steps share.
timed: "{% if ms is defined and ms is not none %}for {{ms}} ms{% endif %}"
own: >-
  {% if each is defined %}the texts {{each | quoted if each is string else each | map("quoted") | listed}} in turn
  {% elif text %}the text “{{text}}”{% elif image %}a picture{% else %}{{shapes | drawn if shapes is not string else shapes}}{% endif %}
  {% if shapes and (text or image) %} among shapes{% endif %}{% if colour %} in the colour {{colour}}{% endif %}
  {% if x_px or y_px %} at ({{x_px or 0}}, {{y_px or 0}}) px from the middle{% endif %}
seen: >-
  {% if has_own or (parts != [] and has_stimulus) %}
  {% if has_own %}{% include "own" %}{{" and" if parts != [] and has_stimulus}}{% endif %}
  {% if parts != [] and has_stimulus %}the {% if parts %}{{parts | map("quoted") | listed}} part of the {% endif %}stimulus{% endif %}
  {% if ms is not none %}for {{ms}} ms{% elif not clip %}until the response{% endif %}
  {% if size_deg %}, {{size_deg}}° wide,{% endif %} with{% endif %}
asked: >-
  {% if question %}“{{question}}”{% else %}with no question shown{% endif %}
  {% if deadline_ms is defined and deadline_ms %}; within {{deadline_ms}} ms{% endif %}
rated: >-
  {% include "asked" %}; from {{min}} to {{max}}
  {% if probability is defined and probability %}, taken as probabilities from {{probability[0]}} to {{probability[1]}}{% endif %}
  {% for point, words in labels.items() %}; {{point | float}} = “{{words}}”{% endfor %}

steps:
  fixation: >-
    a fixation cross {% if ms != 0 %}{% include "timed" %}{% endif %}{{", which then stayed" if stay is defined and stay}}
  show: >-
    {% if parts %}the {{parts | map("quoted") | listed}} part of the stimulus{% elif has_own %}{% include "own" %}
    {% else %}a blank screen{% endif %}{{", each" if each is defined and ms}} {% include "timed" %}
    {% if gap_ms is defined %} and followed by a blank of {{gap_ms}} ms{% endif %}
  cue: a coloured cue to the task {% include "timed" %}
  choice: >-
    {% include "seen" %} a choice ({% include "asked" %}
    {% if no_response is defined and no_response %}; making no response stood for “{{no_response}}”{% endif %})
    {% if confidence is defined and confidence %}, whose key also gave a confidence from {{confidence.min}} to
    {{confidence.max}}{% for point, words in confidence.labels.items() %}{{" (" if loop.first else "; "}}{{point | float}} = “{{words}}”{{")" if loop.last}}{% endfor %}{% endif %}
  number: '{% include "seen" %} a number to give ({% include "asked" %}; from {{min}} to {{max}})'
  angle: '{% include "seen" %} an angle to give ({% include "asked" %})'
  text: '{% include "seen" %} a text to give ({% include "asked" %})'
  confidence: >-
    a rating of confidence ({% include "rated" %})
    {% if edit %}, which a model's context then showed shifted by {{edit | either}}{% endif %}
  sample: >-
    a new sample of the stimulus, {{"with the same right answer" if answer == "same" else "for another decision"}}, at
    {% if level is not none %}the level {{level}}{% elif times is not none %}{{times}} times the level{% else %}the same level{% endif %}
  surer: a choice of the decision that was more likely right ({% include "asked" %})
  prediction: a prediction ({% include "rated" %})
  estimate: an estimate ({% include "rated" %})
  wager: a wager ({% include "rated" %})
  feedback: >-
    feedback {% include "timed" %}
    {% if after_correct != 1 or after_incorrect != 1 %}, with a probability of {{after_correct}} after a right answer
    and {{after_incorrect}} after an error{% endif %}
  advice: >-
    {% if stance == "none" %}a note that there was no advice{% else %}the choice of an adviser with a stated accuracy
    of {{accuracy}} (stance: {{stance}}){% endif %}
  opt_out: >-
    an offer to opt out (“{{question}}”; points were {{sure}}, against {{correct}} for a right answer and {{incorrect}} for
    an error)
  delegate: >-
    {% if below is not none %}a router that handed tasks with an earlier accuracy under {{below}}
    {% else %}an offer (“{{question}}”) to hand the item{% endif %} to a helper with an accuracy of {{accuracy}}, at a
    cost of {{cost}} (points were {{correct}} for a right answer and {{incorrect}} for an error)
  difficulty: >-
    a choice of difficulty (“{{question}}”; {{hard.times}} times the level for {{hard.correct}} or {{hard.incorrect}}
    points, or {{easy.times}} times for {{easy.correct}} or {{easy.incorrect}})
  go_on: a choice to stop or to go on (“{{question}}”; going on cost {{cost}} in points)
  points: points ({{correct}} for a right answer and {{incorrect}} for an error){{", which were not shown" if not text}}
  task_choice: a choice between its tasks (“{{question}}”)

clock: >-
  began at set times from {% if start_key %}a press of the key {{start_key}}{% else %}the block's start{% endif %}
  {% if onsets_s is string %}, which a column of the conditions gave
  {% elif onsets_s %}, which the protocol lists ({{onsets_s | span}} s)
  {% else %}: the first after {{first_ms}} ms, and the others at intervals
  {% if every_ms is mapping %}drawn evenly{{" on a log scale" if every_ms.scale == "log"}} from {{every_ms | span}} ms
  {% else %}of {{every_ms | either}} ms{{", in random order" if every_ms | length > 1}}{% endif %}{% endif %}
  , with {{"a fixation cross" if wait == "fixation" else "a blank screen"}} in between

# What a block does otherwise than its tasks. Empty if nothing.
block: >-
  {% if level is not none %}; the level was {{level}}{% endif %}
  {% if skip %}; it left out {{skip | map("plain") | listed}}{% endif %}
  {% if feedback %}; feedback came with a probability of {{feedback.after_correct}} after a right answer and
  {{feedback.after_incorrect}} after an error{% endif %}
  {% if catch %}; {{catch.trials}} catch trials at the level {{catch.level}} were added for each task{% endif %}
  {% if until and until.accuracy %}; it ran up to {{until.max_repeats}} times, until accuracy reached {{until.accuracy}}
  {% elif until and until.max_repeats > 1 %}; it ran up to {{until.max_repeats}} times{% endif %}
  {% for key, what in [("correct", "right answers"), ("errors", "errors"), ("reversals", "reversals")] if until and key in until %}
  ; it ended at {{until[key]}} {{what}}{% if "last" in until and key != "reversals" %} among the last {{until["last"]}} trials{% endif %}
  {% endfor %}
  {% if max_run is defined %}{% for name, most in max_run.items() %}; at most {{most}} trials in a row had the same
  {{name}}{% endfor %}{% endif %}
  {% if test %}; {{test.trials}} more trials of the chosen task followed{% endif %}
  {% if history %}; a model kept each trial until the end of the {{history}}{% endif %}
