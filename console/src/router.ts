import {
  ChartColumn,
  FileText,
  Inbox,
  KeyRound,
  ListChecks,
  MessagesSquare,
  TextSearch,
  UserRound,
  Users,
  Wrench,
} from 'lucide-vue-next'
import { createRouter, createWebHashHistory, START_LOCATION } from 'vue-router'

/** The pages in the sidebar, in order. Each is loaded when it is first opened. */
export const SECTIONS = [
  { name: 'chat', path: '/chat/:code?', icon: MessagesSquare, component: () => import('./pages/chat/ChatPage.vue') },
  { name: 'inbox', path: '/inbox', icon: Inbox, component: () => import('./pages/inbox/InboxPage.vue') },
  { name: 'tasks', path: '/tasks', icon: ListChecks, component: () => import('./pages/tasks/TasksPage.vue') },
  { name: 'threads', path: '/threads', icon: TextSearch, component: () => import('./pages/threads/ThreadsPage.vue') },
  { name: 'roles', path: '/roles', icon: UserRound, component: () => import('./pages/roles/RolesPage.vue') },
  { name: 'tools', path: '/tools/:code?', icon: Wrench, component: () => import('./pages/tools/ToolsPage.vue') },
  {
    name: 'prompts',
    path: '/prompts/:code?',
    icon: FileText,
    admin: true,
    component: () => import('./pages/prompts/PromptsPage.vue'),
  },
  { name: 'stats', path: '/stats', icon: ChartColumn, component: () => import('./pages/stats/StatsPage.vue') },
  { name: 'users', path: '/users', icon: Users, admin: true, component: () => import('./pages/users/UsersPage.vue') },
  { name: 'account', path: '/account', icon: KeyRound, component: () => import('./pages/account/AccountPage.vue') },
]

const history = createWebHashHistory()

export const router = createRouter({
  history,
  routes: [
    ...SECTIONS.map(({ name, path, component, admin }) => ({
      name,
      path,
      component,
      props: true,
      meta: { section: name, admin },
    })),
    {
      name: 'timeline',
      path: '/chat/:code/runs/:runId',
      component: () => import('./pages/timeline/TimelinePage.vue'),
      props: true,
      meta: { section: 'chat' },
    },
    {
      name: 'thread',
      path: '/threads/:code/:runId?',
      component: () => import('./pages/timeline/TimelinePage.vue'),
      props: true,
      meta: { section: 'threads' },
    },
    { name: 'call', path: '/calls/:id', component: () => import('./pages/call/CallPage.vue'), props: true },
    { name: 'link', path: '/link', component: { render: () => null } },
    { path: '/:rest(.*)*', redirect: '/chat' },
  ],
})

// The router does not listen until its first page has loaded, and would undo a change of address made meanwhile.
let asked = history.location
router.beforeResolve((_, from) => {
  if (from !== START_LOCATION || history.location === asked) return true
  asked = history.location
  return asked
})
