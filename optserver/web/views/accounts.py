"""Logging in and out, passwords and API tokens."""

from django.contrib import auth, messages
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, LogoutView
from django.core.exceptions import NON_FIELD_ERRORS
from django.db import transaction
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from optserver.access import lookups
from optserver.storage import wakeups
from optserver.teams import accounts
from optserver.teams.models import ApiToken, LoginLink, ResetLink
from optserver.teams.names import checked_name
from optserver.web.forms.accounts import LoginForm, password_form
from optserver.web.new_secrets import redirect_with_secret, render_with_secret
from optserver.web.views import errors


class Login(LoginView):
    template_name = "accounts/login.html"
    form_class = LoginForm
    next_page = "home"

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        self.request.session.clear_expired()  # Django leaves that to a cron job, which this server does without
        return super().form_valid(form)

    def form_invalid(self, form: BaseForm) -> HttpResponse:
        status = 429 if form.has_error(NON_FIELD_ERRORS, "limited") else 200
        return self.render_to_response(self.get_context_data(form=form), status=status)


@require_GET
def login_link(request: HttpRequest, secret: str) -> HttpResponse:
    if (link := LoginLink.find(secret)) and link.use_up():
        auth.login(request, link.user)
    return redirect("home") if request.user.is_authenticated else errors.dead_link(request)


@require_POST
def logout(request: HttpRequest) -> HttpResponseBase:
    response = LogoutView.as_view(next_page="login")(request)
    wakeups.notify(wakeups.ACCESS)
    return response


@never_cache
def reset_password(request: HttpRequest, secret: str) -> HttpResponse:
    """Opening the link does not use it up, for chat programs open links to preview them."""
    if (link := ResetLink.find(secret)) is None:
        return errors.dead_link(request)
    form = password_form(link.user, request.POST or None, ask_for_old=False)
    if not form.is_valid():
        return render(request, "accounts/reset.html", {"form": form})
    with transaction.atomic():
        if not link.use_up():
            return errors.dead_link(request)
        auth.login(request, form.save())
        accounts.note_new_password(link.user)
        wakeups.notify(wakeups.ACCESS)
    return redirect("home")


def account(request: HttpRequest) -> HttpResponse:
    user = lookups.user(request)
    form = password_form(user, request.POST or None, ask_for_old=user.has_usable_password())
    if not form.is_valid():
        tokens = user.api_tokens.order_by("pk")
        return render_with_secret(request, "accounts/account.html", {"form": form, "tokens": tokens})
    auth.update_session_auth_hash(request, form.save())
    accounts.note_new_password(user)
    wakeups.notify(wakeups.ACCESS)
    messages.success(request, f"Your password is saved. Log in with it as {user.username}.")
    return redirect("account")


@require_POST
def create_token(request: HttpRequest) -> HttpResponse:
    user = lookups.user(request)
    _, secret = ApiToken.issue(user=user, name=checked_name(request.POST.get("name", "")))
    return redirect_with_secret(request, reverse("account"), secret, "Your new API token.")


@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    get_object_or_404(lookups.user(request).api_tokens, pk=token_id).delete()
    messages.success(request, "The token is revoked.")
    return redirect("account")
