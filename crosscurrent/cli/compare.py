from crosscurrent.cli.ask import question_command

compare = question_command("compare")
