"""Logging in, signing up and choosing a password."""

from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User

from optserver.core.errors import InputError
from optserver.teams import login_limit
from optserver.teams.usernames import find_user

PASSWORD_HINT = "At least 10 characters, and not a common password."


class LoginForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {"invalid_login": "Wrong username or password."}

    def clean_username(self) -> str:
        typed = self.cleaned_data["username"]
        return user.username if (user := find_user(typed)) else typed

    def clean(self) -> dict[str, Any]:
        if self.errors or self.request is None:
            return self.cleaned_data
        attempt = self.cleaned_data["username"], self.request.META.get("REMOTE_ADDR") or ""
        try:
            login_limit.count_attempt(*attempt)
        except InputError as error:
            raise forms.ValidationError(str(error), code="limited") from None
        cleaned = super().clean()
        login_limit.forget(*attempt)
        return cleaned


class SignUpForm(UserCreationForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].help_text = "Letters, digits and @ . + - _"
        _shorten(self.fields["password1"], self.fields["password2"])

    def clean_username(self) -> str:
        if find_user(typed := self.cleaned_data["username"]):
            raise forms.ValidationError("A user with that username already exists.")
        return typed


def password_form(user: User, data: Any, ask_for_old: bool) -> SetPasswordForm:
    form = (PasswordChangeForm if ask_for_old else SetPasswordForm)(user, data)
    _shorten(form.fields["new_password1"], form.fields["new_password2"])
    return form


def _shorten(password: forms.Field, again: forms.Field) -> None:
    password.help_text, again.help_text, again.label = PASSWORD_HINT, "", "Once more"
