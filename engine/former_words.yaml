# Earlier defaults of words.yaml. In a stored protocol they stand for the default of today, so that a study that began
# under them is still the same study.
rate_by_typing: ["Type a number, use the arrow keys, or click. Then press Return."]
enter_number: ["Type a number from {min} to {max}. Then press Return."]
enter_number_in_steps: ["Type a number from {min} to {max}, in steps of {step}. Then press Return."]
enter_angle: ["Turn the dial with the arrow keys or the mouse. Then press Return."]
enter_text: ["Type your answer. Then press Return."]
key_return: ["Return"]
paused: ["Paused. Stop the session?"]
web_finished: ["You have already taken part in this study. Thank you!"]
web_paused: ["Paused. Your answers so far are saved."]
web_error: ["Something went wrong on this page. Your answers so far are saved."]
web_declined: ["You have chosen not to take part, and nothing about you is kept. You can close this tab."]
web_touch_rate_by_typing: ["Tap or drag on the line. Then confirm."]
