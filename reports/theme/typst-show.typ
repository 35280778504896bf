#show: doc => report(
  title: [$title$],
  authors: ($for(author)$[$author$],$endfor$),
$if(subtitle)$
  subtitle: [$subtitle$],
$endif$
$if(notice)$
  notice: [$notice$],
$endif$
$if(logo)$
  logo: [$logo$],
$endif$
  doc,
)
