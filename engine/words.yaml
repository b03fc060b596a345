# The words that adapters add to a protocol's own. A protocol changes any of them under `words:`.
# A name in braces is filled in.

# In the window
go_on: "Press Space to go on"
go_back: "Left arrow: back"
page: "Page {page} of {pages}"
rate_by_digit: "Press a number key, or click"
rate_by_typing: "Type a number, use the arrow keys, or click. Then press Return."
confirm: "Confirm"
key_check: "Keyboard check. Press {key} once."
key_check_option: "Keyboard check. Press {key}, the key for “{option}”."
key_check_skip: "To use the mouse alone, click or press Space."
key_space: "Space"
key_left: "←"
key_right: "→"
key_up: "↑"
key_down: "↓"
key_return: "Return"
ready: "The session goes on where it stopped."
rest: "Take a short break."
progress: "{percent}% done"
paused: "Paused. Stop the session?"
paused_keys: "Y: stop. Answers so far are saved.     Space or N: go on."
closing: "That was the end. Thank you!"
closing_keys: "Press Space to close"

# To a model
answer_option: "Reply with exactly one of these options and nothing else: {options}"
answer_whole_number: "Reply with one whole number from {min} to {max}{labels} and nothing else."
answer_number: "Reply with one number from {min} to {max}, in steps of {step}{labels}, and nothing else."
reason_option: "Think it through, then end with a line “Answer: X”, where X is one of: {options}"
reason_number: "Think it through, then end with a line “Answer: X”, where X is a number from {min} to {max}, in steps of {step}{labels}."
answer_again: "Your last reply to this could not be used. Keep exactly to that form."
next_screen: "[The next screen:]"
image_gone: "[The image is no longer shown.]"

# From a cascade to its cheap member, in private
cascade_confidence: "How likely is it, in percent, that the answer you just gave is right?"
